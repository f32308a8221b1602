#!/bin/sh
# Runs end-to-end tests on each newer ActiveMQ. The arguments are pytest's command line.
set -eu

here=$(dirname "$0")
failed=
for version in ${LAB_ACTIVEMQ:-6.3 5.19}; do
    "$here/fetch.sh" "$version"
    echo "compat: ActiveMQ $version"
    LAB_ACTIVEMQ=$version "$@" || failed="$failed $version"
done
[ -z "$failed" ] || { echo "compat: failed on$failed" >&2 && exit 1; }
