#!/bin/sh
# A container runtime for one container.
# Usage: container.sh VERB. It keeps its state beside itself.
cd "${0%/*}" || exit

init_pid() {
    [ -s runtime.pid ] && read -r runtime <runtime.pid &&
        pgrep -P "$runtime"
}

case $1 in
daemon) # COMMAND...: starts the container when asked to, and restarts it while that is on
    shift
    while sleep 0.1; do
        [ -e wanted ] || continue
        unshare --pid --mount-proc --kill-child "$@" &
        echo $! >runtime.pid
        wait
        [ -e restarts ] || rm -f wanted
        rm runtime.pid
    done
    ;;
exec) # UID GID COMMAND...
    pid=$(init_pid) || { echo "the container is not running" >&2 && exit 1; }
    uid=$2 gid=$3
    shift 3
    exec nsenter --target "$pid" --pid --mount --setuid "$uid" --setgid "$gid" "$@"
    ;;
start) touch wanted ;;
stop)
    rm -f wanted
    ! pid=$(init_pid) || kill "$pid"
    while [ -e runtime.pid ]; do sleep 0.1; done
    ;;
kill) kill -s KILL "$(init_pid)" ;;
hold) rm -f restarts ;;
release) touch restarts ;;
is-down) [ ! -e runtime.pid ] ;;
esac
