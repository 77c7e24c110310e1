#!/bin/sh
# peers.sh FOLDER: puts the chosen peers there. One that cannot be had is left out of the run.
set -u
here=$(cd "$(dirname "$0")" && pwd)
cd "$1" || exit

get_robfig() {
    GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$PWD/go-cache go build -o robfig "$here/robfig.go"
}

get_node_cron() {
    [ -d node_modules/node-cron ] ||
        npm install --prefix . --ignore-scripts --no-audit --no-fund node-cron@4 || return
    install "$here/node-cron.js" node-cron
}

# Unpacked and not installed, so that no service starts.
get_cron() {
    [ -d cron-package ] || { apt-get download cron && dpkg-deb -x cron_*.deb cron-package; }
}

for peer in $PEERS; do
    case $peer in
    robfig) get_robfig ;;
    node-cron) get_node_cron ;;
    cron) get_cron ;;
    esac >"$peer.log" 2>&1 || echo "cannot get $peer: see $1/$peer.log" >&2
done
