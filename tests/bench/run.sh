#!/bin/sh
# run.sh BUILD: runs the driver in a scratch folder that holds the programs and certificates.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
tools=$1/tests/bench

# Ledgers belong on a real disk. Jobs write their times to memory, which no sync holds up.
work=$(mktemp -d "${BENCH_DIR:-/var/tmp}/hbcron-bench.XXXXXX")
stamps=$(mktemp -d /dev/shm/hbcron-bench.XXXXXX)
trap 'rm -rf "$stamps"; [ -n "${KEEP_SCRATCH:-}" ] || rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
umask 022
chmod 755 "$work" "$stamps"
cd "$work"
ln -s "$stamps" stamps

# Copies, which a job's user can reach and a rebuild leaves alone.
cp "$1/hbcron" "$tools/floor" "$tools/stamp" "$tools/slow_sync.so" .
[ ! -e "$tools/robfig" ] || ln -s "$tools/robfig" .
[ ! -e "$tools/node-cron" ] || ln -s "$tools/node-cron" .

certificate() {
    name=$1
    shift
    openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj "/CN=$name" -keyout "$name.key" \
        -out "$name.pem" "$@" 2>openssl.log || { cat openssl.log >&2 && false; }
}
certificate authority
certificate monitor -CA authority.pem -CAkey authority.key \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
cat /etc/ssl/certs/ca-certificates.crt authority.pem >bundle.pem

if [ -d "$tools/cron-package" ] && unshare --mount --pid --fork --mount-proc true 2>/dev/null; then
    unshare --mount --pid --kill-child --mount-proc "$here/cron.sh" "$tools/cron-package" \
        "$tools/driver"
else
    "$tools/driver"
fi
