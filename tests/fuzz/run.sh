#!/bin/bash
# run.sh BUILD NAME SECONDS: one fuzzer, in a folder of its own and with none of our environment.
set -euo pipefail
build=$(realpath "$1") name=$2 seconds=$3
kept=$build/$name
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$kept/corpus" "$work/seeds"
awk -v to="$work/seeds/" '$0 == "%%" { n++; lines = 0; next }
    { printf "%s%s", lines++ ? "\n" : "", $0 > (to (n + 0)) }' "$(dirname "$0")/seeds/$name.txt"
if [[ $name == zone ]]; then
    cp /usr/share/zoneinfo/{UTC,Asia/Kathmandu,Australia/Lord_Howe,Pacific/Apia} "$work/seeds"
fi

cd "$work"
if ! env -i PATH=/usr/bin:/bin TZ=UTC "$build/tests/fuzz/fuzz_$name" -max_total_time="$seconds" \
    -max_len=5000 -timeout=30 -artifact_prefix="$kept/" "$kept/corpus" seeds >"$kept/log" 2>&1; then
    grep -av '^#[0-9]' "$kept/log" | tail -n 60
    echo "FAIL fuzz-$name"
    exit 1
fi
echo "ok   fuzz-$name: $(sed -n 's/^Done //p' "$kept/log")"
