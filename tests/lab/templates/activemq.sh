#!/bin/sh
# bin/activemq: the stock script's verbs, variables and java command line.
set -eu

ACTIVEMQ_HOME=$(cd "$(dirname "$0")/.." && pwd)
ACTIVEMQ_BASE=$ACTIVEMQ_HOME
ACTIVEMQ_CONF=$ACTIVEMQ_BASE/conf
ACTIVEMQ_DATA=$ACTIVEMQ_BASE/data
: "${ACTIVEMQ_PIDFILE:=$ACTIVEMQ_DATA/activemq.pid}"
: "${ACTIVEMQ_OUT:=$ACTIVEMQ_DATA/activemq.out}"
: "${ACTIVEMQ_KILL_MAXSECONDS:=30}"
# shellcheck source=/dev/null
. "$ACTIVEMQ_HOME/bin/env"

running() {
    pid=$(cat "$ACTIVEMQ_PIDFILE" 2>/dev/null) && kill -0 "$pid" 2>/dev/null
}

exec_java() {
    cd "$ACTIVEMQ_BASE"
    # shellcheck disable=SC2086,SC2153 # bin/env sets the options, which are meant to split
    exec "$JAVACMD" $ACTIVEMQ_OPTS -Djava.awt.headless=true -Djava.io.tmpdir="$ACTIVEMQ_BASE/tmp" \
        -Dactivemq.classpath="$ACTIVEMQ_CONF:" -Dactivemq.home="$ACTIVEMQ_HOME" \
        -Dactivemq.base="$ACTIVEMQ_BASE" -Dactivemq.conf="$ACTIVEMQ_CONF" \
        -Dactivemq.data="$ACTIVEMQ_DATA" -jar "$ACTIVEMQ_HOME/bin/activemq.jar" start "$@"
}

start() {
    if running; then
        echo "INFO: already running as pid $pid"
        return
    fi
    : >"$ACTIVEMQ_OUT"
    exec_java "$@" </dev/null >>"$ACTIVEMQ_OUT" 2>&1 &
    echo $! >"$ACTIVEMQ_PIDFILE"
    echo "INFO: started as pid $!"
}

stop() {
    if running; then
        kill "$pid"
        tenths=$((ACTIVEMQ_KILL_MAXSECONDS * 10))
        while running; do
            tenths=$((tenths - 1))
            [ "$tenths" -ne 0 ] || kill -KILL "$pid"
            sleep 0.1
        done
    fi
    rm -f "$ACTIVEMQ_PIDFILE"
}

verb=${1:-}
[ $# -eq 0 ] || shift
case $verb in
start) start "$@" ;;
stop) stop ;;
restart) stop && start "$@" ;;
console) exec_java "$@" ;;
status)
    running || { echo "ActiveMQ not running" && exit 1; }
    echo "ActiveMQ is running (pid '$pid')"
    ;;
*) echo "usage: $0 start|stop|restart|console|status" >&2 && exit 2 ;;
esac
