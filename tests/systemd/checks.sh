#!/bin/sh
# Runs in the container of boot.sh: the life of the package, from installation to purge.
# shellcheck disable=SC2016 # conditions and jobs' commands are expanded later
set -eu
if [ "$0" != /test/checks.sh ] || [ "$(systemd-detect-virt --container)" != systemd-nspawn ]; then
    echo "$0: this purges hbcron, so it runs only through make test-systemd" >&2
    exit 1
fi

passed=0
report_failure() {
    journalctl --quiet --no-pager --lines 40 --unit hbcron --unit 'user@*'
    cat pings
    echo "$passed passed, 1 failed"
}
trap report_failure EXIT

# usage: expect WHAT CONDITION
expect() {
    if ! eval "$2"; then
        echo "FAILED  $1: $2"
        exit 1
    fi
    echo "ok      $1"
    passed=$((passed + 1))
}

eventually() {
    deadline=$(($(date +%s) + 60))
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 0.1
    done
}

quietly() {
    "$@" >output 2>&1 || { cat output; return 1; }
}

logged() {
    journalctl --quiet --output cat "$@" | grep -q .
}

pinged() {
    grep -Eq "^$1( |\$)" pings
}

property() {
    systemctl show hbcron --value --property "$1"
}

property_is() {
    [ "$(property "$1")" = "$2" ]
}

# Adds a job that is due every second and lasts until the file NAME.go appears; and waits for it.
start_long_job() {
    cat >"/etc/hbcron/jobs.d/$1.ini" <<EOF
[$1]
schedule  = @every 1s
command   = touch /test/$1.began; until [ -e /test/$1.go ]; do sleep 0.1; done; echo "$1 is done"
heartbeat = $url/$1
EOF
    eventually test -e "$1.began"
    eventually pinged "/$1/start"
}

check_installation() {
    mkdir -p /etc/cron.d
    echo '* * * * * root true' >/etc/cron.d/other
    quietly dpkg --install first.deb
    expect "the package starts and enables the service" \
        'property_is ActiveState active && property_is UnitFileState enabled'
    expect "it brings settings and an empty jobs.d" \
        '[ -f /etc/hbcron/hbcron.conf ] && [ "$(find /etc/hbcron/jobs.d)" = /etc/hbcron/jobs.d ]'
    expect "cron's jobs stay cron's" 'hbcron status --json | grep -q "\"jobs\": *\[\]"'
    expect "systemd finds no fault with the unit" \
        '[ -z "$(systemd-analyze verify --man=no hbcron.service 2>&1)" ]'
    systemctl stop hbcron
    expect "systemctl start returns once the daemon is ready" \
        'systemctl start hbcron && hbcron reload >/dev/null'
    expect "the daemon gives systemd its status" 'eventually eval "property StatusText | grep -q ."'
    expect "it feeds the watchdog" \
        'fed=$(property WatchdogTimestampMonotonic)
         eventually eval "! property_is WatchdogTimestampMonotonic $fed"'
}

check_jobs() {
    cat >/etc/hbcron/jobs.d/hello.ini <<EOF
[hello]
schedule  = @every 1s
command   = echo "in \$PWD, home \$HOME, score \$(cat /proc/self/oom_score_adj)\$NOTIFY_SOCKET"
heartbeat = $url/hello
EOF
    expect "a job file that is dropped in runs, and its line is in the journal" \
        'eventually logged HBCRON_JOB=hello HBCRON_EVENT=run.output'
    expect "the job has root's home, an ordinary OOM score and no NOTIFY_SOCKET" \
        'logged HBCRON_LINE="in /root, home /root, score 0"'
    expect "its pings arrive" 'eventually pinged /hello && pinged /hello/start'
}

check_reload() {
    pid=$(property MainPID)
    file=/etc/hbcron/jobs.d/edited.ini
    printf '[edited]\nschedule = @manual\ncommand = echo new\n' >$file
    expect "systemctl reload returns once a new job is there" \
        'systemctl reload hbcron && hbcron run edited 2>/dev/null | grep -qx new'
    echo 'timeot = 1m' >>$file
    expect "it fails on a faulty file, and the daemon goes on" \
        '! systemctl reload hbcron 2>/dev/null && eventually property_is ActiveState active &&
         property_is MainPID '"$pid"
    rm $file
}

check_stop() {
    start_long_job stopping
    systemctl stop --no-block hbcron
    sleep 6
    expect "a stop waits for a running job, past the unit's own timeout" \
        'property_is ActiveState deactivating'
    touch stopping.go
    expect "the job then succeeds, and the daemon ends cleanly" \
        'eventually property_is ActiveState inactive && property_is Result success &&
         pinged /stopping && eventually logged HBCRON_LINE="stopping is done"'
    rm /etc/hbcron/jobs.d/stopping.ini
    systemctl start hbcron
}

check_upgrade() {
    start_long_job upgrading
    pid=$(property MainPID)
    old_binary=$(stat -Lc %i "/proc/$pid/exe")
    quietly dpkg --install later.deb
    expect "a package upgrade leaves the same process on the new binary" \
        "property_is MainPID $pid && [ \$(stat -Lc %i /proc/$pid/exe) != $old_binary ]"
    run=$(journalctl --output cat --output-fields HBCRON_RUN_ID HBCRON_JOB=upgrading \
        HBCRON_EVENT=run.started | sed 1q)
    touch upgrading.go
    expect "the job that was running keeps its output and succeeds" \
        "eventually logged HBCRON_RUN_ID=$run HBCRON_RESULT=success &&
         logged HBCRON_RUN_ID=$run 'HBCRON_LINE=upgrading is done' && eventually pinged /upgrading"
    rm /etc/hbcron/jobs.d/upgrading.ini
}

check_crash() {
    start_long_job crashing
    pid=$(property MainPID)
    kill -KILL "$pid"
    expect "systemd restarts a daemon that was killed" \
        'eventually property_is NRestarts 1 && eventually property_is ActiveState active'
    expect "the run that it cut short is reported as interrupted" \
        'eventually pinged "/crashing/fail interrupted.*" &&
         eventually logged HBCRON_JOB=crashing HBCRON_RESULT=interrupted'
    touch crashing.go
}

check_user_unit() {
    useradd --create-home someone
    runuser -u someone -- install -Dm644 /dev/null ~someone/.config/hbcron/jobs.d/mine.ini
    cat >~someone/.config/hbcron/jobs.d/mine.ini <<'EOF'
[mine]
schedule = @every 1s
command  = echo "$(id -un) in $PWD"
EOF
    systemctl start "user@$(id -u someone)"
    set -- runuser -u someone -- env XDG_RUNTIME_DIR="/run/user/$(id -u someone)" systemctl --user
    expect "the user unit is off until it is asked for" "! $* --quiet is-active hbcron"
    expect "it runs a user's own jobs" \
        "$* start hbcron && eventually logged HBCRON_LINE='someone in /home/someone'"
    expect "it reloads and stops" "$* reload hbcron && $* stop hbcron"
}

check_removal() {
    quietly dpkg --remove hbcron
    expect "removal stops the daemon and keeps its state" \
        'property_is MainPID 0 && [ -n "$(ls /var/lib/hbcron)" ]'
    quietly dpkg --purge hbcron
    expect "a purge deletes the state, and leaves the jobs that were written by hand" \
        '[ ! -e /var/lib/hbcron ] && [ -e /etc/hbcron/jobs.d/hello.ini ]'
}

./monitor >pings &
eventually grep -q ^http pings
url=$(sed 1q pings)

# Times short enough to be seen passing.
mkdir /etc/systemd/system/hbcron.service.d
printf '[Service]\nTimeoutStopSec=3s\nWatchdogSec=20s\n' \
    >/etc/systemd/system/hbcron.service.d/test.conf

check_installation
check_jobs
check_reload
check_stop
check_upgrade
check_crash
check_user_unit
check_removal

trap - EXIT
echo "$passed passed, 0 failed"
