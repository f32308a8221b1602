#!/bin/sh
# Runs fuzzers one after another, and fails if any finds something.
# Arguments: the build's folder, the seconds for each, then their names.
set -eu

# Not relative: a target works in a folder of its own.
build=$(realpath "$1") seconds=$2 status=0
shift 2

for name; do
    work=$build/work/$name
    mkdir -p "$work/corpus"
    # No input of this size has cause to take so long, or so much memory in one piece.
    if UBSAN_OPTIONS=print_stacktrace=1 "$build/tests/fuzz/fuzz_$name" -max_total_time="$seconds" \
        -max_len=65536 -timeout=10 -malloc_limit_mb=32 -rss_limit_mb=1024 -len_control=50 \
        -entropic_scale_per_exec_time=1 -print_coverage=1 \
        -artifact_prefix="$work/" "$work/corpus" "tests/fuzz/corpus/$name" 2>"$work/log"; then
        echo "$name: $(grep DONE "$work/log")"
    else
        echo "$name: FAILED; see $work/log"
        status=1
    fi
done
exit $status
