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

# Each unknown zone is compared with all that there are, and most that a fuzzer makes are unknown.
zones=/usr/share/zoneinfo
if [[ $name == ini || $name == crontab ]]; then
    few=(Europe/Berlin America/New_York Asia/Tokyo Australia/Lord_Howe)
    mkdir "$work/zones"
    (cd "$zones" && cp -L --parents "${few[@]}" "$work/zones")
    printf 'Z %s\n' "${few[@]}" >"$work/zones/tzdata.zi"
    zones=$work/zones
fi

# Short stacks and a small quarantine save time. For full stacks, run a failing input by hand.
options=malloc_context_size=2:quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1

cd "$work"
if ! env -i PATH=/usr/bin:/bin TZ=UTC TZDIR="$zones" ASAN_OPTIONS=$options \
    "$build/tests/fuzz/fuzz_$name" -max_total_time="$seconds" \
    -max_len=5000 -timeout=30 -artifact_prefix="$kept/" "$kept/corpus" seeds >"$kept/log" 2>&1; then
    grep -av '^#[0-9]' "$kept/log" | tail -n 60
    echo "FAIL fuzz-$name"
    exit 1
fi
echo "ok   fuzz-$name: $(sed -n 's/^Done //p' "$kept/log")"
