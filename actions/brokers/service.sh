# shellcheck shell=sh
# Starts and stops brokers. Arguments: a verb below, and its own.

verb=$1
shift

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

# Whether the process BOOT PID TICKS lives: a pid alone may be a stranger's by now.
lives() {
    read -r boot </proc/sys/kernel/random/boot_id && [ "$boot" = "$1" ] &&
        [ "$(sed 's/.*) //' "/proc/$2/stat" 2>/dev/null | cut -d ' ' -f 20)" = "$3" ]
}

# In a session of its own, with no tie to SSH, so that neither it nor what it starts ends with the
# link. A broker must not inherit this script's locale either.
detached() {
    # A full /tmp must not keep a broker from being stopped.
    said=$(mktemp) || said=/dev/null
    # shellcheck disable=SC2094
    exec 4>"$said" 5<"$said"
    [ "$said" = /dev/null ] || rm -f "$said"
    (unset LC_ALL && exec setsid sh -c "$1") </dev/null >&4 2>&4 4>&- 5<&-
    status=$?
    [ "$status" -eq 0 ] || fail "it exited with $status: $(grep . <&5 | tail -n 1)"
}

signal() {
    ! lives "$2" "$3" "$4" || kill -s "$1" "$3" || ! lives "$2" "$3" "$4"
}

polkit_allows() {
    pkcheck --action-id "$1" --process $$ >/dev/null 2>&1
}

case $verb in
run) # COMMAND
    detached "$1"
    ;;
signal) # SIGNAL BOOT PID TICKS
    signal "$@"
    ;;
stop-by-script) # COMMAND PIDFILE BOOT PID TICKS
    lives "$3" "$4" "$5" || exit 0
    # The script signals whatever its pid file names, and does nothing without one.
    if [ ! -s "$2" ] || [ "$(cat "$2")" = "$4" ]; then (detached "$1"); fi
    ! lives "$3" "$4" "$5" || echo signalled
    signal TERM "$3" "$4" "$5"
    ;;
check-command) # COMMAND
    sh -n -c "$1" || exit
    program=${1%% *}
    case $program in
    *[!A-Za-z0-9_./-]*) ;;
    */*) [ -x "$program" ] || fail "$(id -un) cannot run $program" ;;
    *) command -v "$program" >/dev/null || fail "$program is not on the PATH of $(id -un)" ;;
    esac
    ;;
check-root) # SUDO WORD...: whether the words may be run as root, by sudo or by polkit's leave
    by_sudo=$1
    shift
    if [ "$by_sudo" = yes ]; then
        sudo -n -l "$@" >/dev/null 2>&1 ||
            fail "sudo refuses; add \`$(id -un) ALL=(root) NOPASSWD: $(command -v "$1") ${2} ${3}\` to sudoers"
    elif [ "$(id -u)" -ne 0 ] && { [ "$1" != systemctl ] || [ -d /run/systemd/system ]; }; then
        action=manage-units
        case $2 in *mask) action=manage-unit-files ;; esac
        { [ "$1" = systemctl ] && polkit_allows "org.freedesktop.systemd1.$action"; } ||
            fail "$(id -un) may not run \`$*\`; set \`sudo = yes\`, or the command in the config"
    fi
    command -v "$1" >/dev/null || fail "there is no $1"
    ;;
unit) # UNIT
    for file in "/etc/systemd/system/$1" "/run/systemd/system/$1"; do
        [ "$(readlink "$file")" != /dev/null ] || echo masked
    done
    [ ! -f "/etc/systemd/system/$1" ] || echo unmaskable
    ;;
esac
