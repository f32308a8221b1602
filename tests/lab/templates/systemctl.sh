#!/bin/sh
# Stands for systemd and its systemctl, with one unit. See supervisor.py.
state='' base='' ids=''
# SETTINGS
link=/etc/systemd/system/activemq.service
pidfile=$base/data/activemq.pid

fail() {
    echo "Failed to $1" >&2
    exit 1
}

[ "$1" = supervise ] || [ "$1" = exec ] || echo "$1" >>"$state/calls"
[ "$(id -u)" -eq 0 ] || fail "$1 $2: Interactive authentication required."
case $1 in
supervise)
    while sleep 0.2; do
        [ ! -e "$state/wanted" ] || [ -L "$link" ] || "$0" exec >"$base/data/activemq.out" 2>&1
    done
    ;;
exec)
    mount --bind "$state/cgroup" "/proc/$$/cgroup"
    echo $$ >"$pidfile"
    exec setpriv --reuid "${ids% *}" --regid "${ids#* }" --clear-groups "$base/bin/activemq" console
    ;;
start)
    [ ! -L "$link" ] || fail "start $2: Unit $2 is masked."
    touch "$state/wanted"
    ;;
stop)
    rm -f "$state/wanted"
    pid=$(cat "$pidfile")
    kill "$pid" 2>/dev/null
    while [ -e "/proc/$pid" ]; do sleep 0.1; done
    ;;
mask)
    [ ! -f "$link" ] || fail "mask unit: File $link already exists."
    ln -sf /dev/null "$link"
    ;;
unmask) [ ! -L "$link" ] || rm "$link" ;;
*) fail "$1: unknown verb" ;;
esac
