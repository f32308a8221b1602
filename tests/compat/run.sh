#!/bin/sh
# Runs the end-to-end suite on each newer ActiveMQ. The arguments are pytest's command line.
set -eu

here=$(dirname "$0")
failed=
for version in ${LAB_ACTIVEMQ:-6.3 5.19}; do
    "$here/fetch.sh" "$version"
    echo "compat: ActiveMQ $version"
    # Nothing in these three depends on the broker.
    LAB_ACTIVEMQ=$version "$@" --ignore-glob '*/test_ssh.py' --ignore-glob '*/test_config.py' \
        --ignore-glob '*/test_install.py' || failed="$failed $version"
done
[ -z "$failed" ] || { echo "compat: failed on$failed" >&2 && exit 1; }
