#!/bin/sh
# usage: coverage.sh BUILD SOURCE...
# Sums up a run of the tests built with --coverage. BUILD/SOURCE.gcov marks with ##### each line
# that never ran.
set -eu
build=$1
shift

for source; do
    gcov --stdout "$build/${source%.c}.o" 2>/dev/null | tee "$build/$source.gcov"
done | awk -F: -v least=90 '
    $3 == "Source" { file = $4 }
    file !~ /^src\/.*\.c$/ { next }
    $1 ~ /[0-9#]/ { lines[file]++; all++ }
    $1 ~ /[0-9]/ { ran[file]++; all_ran++ }
    END {
        for (file in lines)
            if (ran[file] < lines[file])
                printf "%5.1f%%  %4d not run  %s\n", 100 * ran[file] / lines[file],
                    lines[file] - ran[file], file | "sort -rn"
        close("sort -rn")
        share = all ? 100 * all_ran / all : 0
        printf "The tests ran %.1f%% of the %d lines of src/; %d%% is required.\n", share, all, least
        exit share < least
    }'
