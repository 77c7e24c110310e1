#!/bin/sh
# usage: run.sh PROGRAM...
# Runs test programs, TEST_JOBS at a time: more than there are cores, since they mostly wait.
# Each leaves its output in PROGRAM.log, which is shown if it fails.
set -eu

# Prints the tests that passed, failed and were skipped. A program that fails in no test, as by a
# leak or a crash of its own, counts as one failure.
count() {
    awk -v status="$2" '
        /^[0-9]+%: Checks: / { checks += $3; failed += $5 + $7 }
        /^skipped / { skipped++ }
        END { print checks - failed - skipped, (status && !failed) ? 1 : failed + 0, skipped + 0 }
    ' "$1.log"
}

run_one() {
    began=$(date +%s) status=0
    CK_VERBOSITY=normal "$1" >"$1.log" 2>&1 </dev/null || status=$?
    count "$1" "$status" >"$1.count"
    read -r passed failed _ <"$1.count"
    if [ "$failed" -eq 0 ]; then
        verdict=ok details=$(grep '^skipped ' "$1.log" | uniq)
    else
        verdict=FAILED details=$(cat "$1.log")
    fi
    # One write, so that reports do not mix.
    printf '%-6s  %-44s %5d passed %4ds\n%s' "$verdict" "${1##*/tests/}" "$passed" \
        "$(($(date +%s) - began))" "${details:+$details
}"
}

if [ "${1:?no test programs}" = --one ]; then
    run_one "$2"
    exit
fi

printf '%s\n' "$@" | xargs -P "${TEST_JOBS:-$(($(nproc) + 2))}" -n 1 "$0" --one
for program; do cat "$program.count"; done | awk '
    { passed += $1; failed += $2; skipped += $3 }
    END {
        printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
        exit failed > 0
    }'
