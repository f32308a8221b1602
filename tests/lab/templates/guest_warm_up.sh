#!/bin/bash
# Runs the broker once at native speed, in the guests' tree and with a network of its own, so that
# their JVMs can map the classes that it loaded. Argument: Jolokia's login, in base64.
set -eu
base=/opt/activemq
ip link set lo up

ask_jolokia() {
    local body='{"type":"read","mbean":"org.apache.activemq:*"}'
    exec 3<>/dev/tcp/127.0.0.1/8161 || return
    printf '%s\r\n' 'POST /api/jolokia/ HTTP/1.0' "Authorization: Basic $1" \
        'Origin: http://127.0.0.1' "Content-Length: ${#body}" '' >&3
    printf %s "$body" >&3
    grep -q Broker <&3
}

usual=$(cat $base/bin/env)
use() {
    # shellcheck disable=SC2016 # for bin/activemq to expand
    printf '%s\nACTIVEMQ_OPTS="$ACTIVEMQ_OPTS %s"\n' "$usual" "$1" >$base/bin/env
}

use "-XX:ArchiveClassesAtExit=$base/classes.jsa"
export ACTIVEMQ_KILL_MAXSECONDS=600
$base/bin/activemq start
until (ask_jolokia "$1") 2>/dev/null; do
    $base/bin/activemq status >/dev/null
    sleep 1
done
exec 3<>/dev/tcp/127.0.0.1/61613
printf 'CONNECT\n\n\0SEND\ndestination:/queue/warm\npersistent:true\nreceipt:1\n\n.\0' >&3
grep -aq RECEIPT <&3
$base/bin/activemq stop
use "-XX:SharedArchiveFile=$base/classes.jsa"
rm -rf $base/data/* /mnt/store/*
