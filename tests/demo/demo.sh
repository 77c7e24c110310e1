#!/bin/sh
# usage: demo.sh BUILD
# Runs the real daemon on four jobs for ten seconds, beside a stand-in for a monitoring service.
set -eu
build=$(cd "$1" && pwd)
folder=$(mktemp -d /tmp/hbcron-demo.XXXXXX)
cd "$folder"

daemon='' monitor=''
clean_up() {
    for pid in $daemon $monitor; do kill "$pid" 2>/dev/null || :; done
    wait
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

bold='' dim='' good='' bad='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then
    bold='\033[1m' dim='\033[2m' good='\033[32m' bad='\033[31m' plain='\033[0m'
fi

heading() {
    printf '\n%b%s%b\n\n' "$bold" "$1" "$plain"
}

show_log() {
    while read -r time _ message; do
        time=${time#*T}
        printf '%b%s%b  hbcron   %s\n' "$dim" "${time%.*}" "$plain" "$message"
    done
}

show_pings() {
    while read -r path text; do
        case $path in
        */start) colour=$dim ;;
        */fail) colour=$bad ;;
        *) colour=$good ;;
        esac
        printf '%b%s%b  %bmonitor  <- %s%b\n' "$dim" "$(date -u +%T)" "$plain" "$colour" \
            "$path${text:+  $text}" "$plain"
    done
}

# The second of the minute that it will be in $1 seconds.
second_in() {
    echo $(((now + $1) % 60))
}

mkfifo pings log
"$build/tests/demo/monitor" >pings &
monitor=$!
exec 3<pings
read -r url <&3
show_pings <&3 &
unset http_proxy all_proxy ALL_PROXY

now=$(date +%s)
cat >hbcron.conf <<EOF
[defaults]
heartbeat = $url/{job}
EOF
cat >jobs.ini <<EOF
[backup]
schedule = $(second_in 3) * * * * *
command  = echo "saved 42 files"

[crashes]
schedule = $(second_in 4) * * * * *
command  = echo "reading the index"; ulimit -c 0; kill -SEGV \$\$

[hangs]
schedule = $(second_in 5) * * * * *
command  = sleep 3600
timeout  = 1s

[overlaps]
schedule = $(second_in 7),$(second_in 8) * * * * *
command  = sleep 2.5
EOF
chmod 644 hbcron.conf jobs.ini
set -- --config hbcron.conf --jobs jobs.ini --state-dir state

heading "Four jobs, timed to the second, and a monitor on loopback"
{ cat hbcron.conf && echo && cat jobs.ini; } | sed 's/^./    &/'

heading "hbcron daemon"
"$build/hbcron" daemon "$@" --log-format text >log &
daemon=$!
show_log <log &
until [ "$(date +%s)" -ge $((now + 10)) ]; do sleep 0.2; done
kill "$daemon"
wait "$daemon"
kill "$monitor"
daemon='' monitor=''
wait

heading "hbcron history"
"$build/hbcron" history "$@"
