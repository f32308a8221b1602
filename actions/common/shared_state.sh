# shellcheck shell=sh
# Reads and writes .amqtop in the store directory.
# Arguments: the store directory, one of the verbs below, and the verb's own arguments.
# Exits with 75 if another run is in the way.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

store=$1 verb=$2
shift 2
umask 022

[ -d "$store" ] || fail "$store does not exist; check the mount"
cd "$store" || fail "$(id -un) may not enter $store"
# The last call may have gone through the other host, so the NFS cache may be out of date.
revalidate . .amqtop

if [ "$verb" = check ]; then
    [ ! -e .amqtop ] || cd .amqtop 2>/dev/null || fail "$PWD/.amqtop is not a directory that $(id -un) may enter"
    [ -w . ] || fail "$(id -un) may not write in $PWD"
    exit
fi
if [ ! -e .amqtop ]; then
    case $verb in get | remove) exit ;; esac
    # Whoever may change the store may change its marker files.
    mkdir -m "$(stat -c %a .)" .amqtop || [ -d .amqtop ] || exit
fi
cd .amqtop 2>/dev/null || fail "$PWD/.amqtop is not a directory that $(id -un) may enter"

read -r unique </proc/sys/kernel/random/uuid
new=new.$unique
locked=
trap 'rm -f "$new"; [ -z "$locked" ] || rmdir busy' EXIT

# Writes standard input to a temporary file, and checks that all $1 bytes arrived.
receive() {
    dd of="$new" bs=64k conv=fsync status=none || exit
    [ "$(wc -c <"$new")" -eq "$1" ] || fail "the connection dropped while a file in .amqtop was being written"
}

# A run keeps this lock only for an instant. After 3 seconds its owner is assumed to have died.
lock() {
    for _ in $(seq 30); do
        mkdir busy 2>/dev/null && break
        sleep 0.1
    done
    locked=yes
}

is_run() {
    grep -sqF "\"run\": \"$2\"" "procedure.$1"
}

# These files have the TIME-PID of each backup that their work has made. `remove-backups` takes
# such a backup only by name.
mark_unverified() {
    grep -ohsE '[0-9]{8}T[0-9]{6}Z-[0-9]+' -- "$@" | while read -r backup; do
        : >"unverified.$backup" || exit
    done || exit
}

discard() {
    rm -f "procedure.$1" "record.$1."* || exit
}

require_owner() {
    is_run "$1" "$2" || fail "somebody else has taken $1 over, or discarded it" 75
}

case $verb in
get) # FILE
    [ ! -e "$1" ] || cat "$1"
    ;;
put) # LENGTH FILE
    receive "$1"
    mv -f "$new" "$2"
    ;;
remove) # PATTERN...
    for pattern; do
        # shellcheck disable=SC2086
        rm -f -- $pattern || exit
    done
    ;;
unverified) # PATTERN
    # shellcheck disable=SC2086
    mark_unverified $1
    ;;
beat) # RUN: writes a heartbeat for each line of standard input
    while date +%s >"$new" && mv -f "$new" "beat.$1" && echo && read -r _; do :; done
    rm -f "beat.$1"
    ;;
claim) # LENGTH NAME EARLIER_RUN EXCLUSIVE NAME=RUN...: the pairs name the procedures to discard
    receive "$1"
    name=$2 earlier=$3 exclusive=$4
    shift 4
    lock
    for stale; do
        if [ -z "${stale#*=}" ] || is_run "${stale%%=*}" "${stale#*=}"; then
            mark_unverified "procedure.${stale%%=*}"
            discard "${stale%%=*}"
        fi
    done
    [ -z "$earlier" ] || require_owner "$name" "$earlier"
    for other in procedure.*; do
        if [ "$other" = "procedure.$name" ]; then clash=${earlier:+no}; else clash=$exclusive; fi
        [ ! -e "$other" ] || [ "$clash" = no ] || fail "somebody has just begun ${other#*.}" 75
    done
    find . -maxdepth 1 \( -name 'beat.*' -o -name 'new.*' \) -mtime +0 -delete
    mv -f "$new" "procedure.$name"
    ;;
update) # LENGTH NAME RUN
    receive "$1"
    lock
    require_owner "$2" "$3"
    mv -f "$new" "procedure.$2"
    ;;
finish) # NAME RUN
    lock
    if is_run "$1" "$2"; then discard "$1"; fi
    ;;
esac
