# shellcheck shell=sh
# Starts and stops brokers. Arguments: one of the verbs below, and the verb's own arguments.

. probes/host/scripts/prelude.sh

verb=$1
shift

# Whether the process BOOT PID TICKS is alive. A pid alone may have been reused by now.
is_alive() {
    read -r boot </proc/sys/kernel/random/boot_id && [ "$boot" = "$1" ] &&
        [ "$(sed 's/.*) //' "/proc/$2/stat" 2>/dev/null | cut -d ' ' -f 20)" = "$3" ]
}

# Runs a command in a session of its own, so that neither it nor its children end with the SSH
# connection. A broker must not inherit this script's locale either.
detached() {
    # A full /tmp must not keep a broker from being stopped.
    output=$(mktemp) || output=/dev/null
    # shellcheck disable=SC2094
    exec 4>"$output" 5<"$output"
    [ "$output" = /dev/null ] || rm -f "$output"
    (unset LC_ALL && exec setsid sh -c "$1") </dev/null >&4 2>&4 4>&- 5<&-
    status=$?
    [ "$status" -eq 0 ] || fail "it exited with $status: $(grep . <&5 | tail -n 1)"
}

# The Java Service Wrapper restarts a killed JVM, unless it has been told to stop.
stop_wrapper_of() {
    grep -qs -e '-Dwrapper[.]key=' "/proc/$1/cmdline" || return
    parent=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$1/status")
    grep -qs wrapper "/proc/$parent/comm" && kill -s TERM "$parent"
}

signal() {
    is_alive "$2" "$3" "$4" || return 0
    [ "$1" != KILL ] || stop_wrapper_of "$3"
    kill -s "$1" "$3" || ! is_alive "$2" "$3" "$4"
}

case $verb in
run) # COMMAND
    detached "$1"
    ;;
signal) # SIGNAL BOOT PID TICKS
    signal "$@"
    ;;
hold) # COMMAND
    detached "$1"
    # Sync the hold to disk, because the operator may fence the host next by cutting its power.
    [ ! -d /run/systemd/system ] || timeout 10 sync -f /etc/systemd/system 2>/dev/null || :
    ;;
run-after-kill) # COMMAND BOOT PID TICKS
    # Runs the command as soon as SIGKILL is pending. Any sooner, the command could wake a frozen
    # process. Any later, a supervisor would have started another one.
    tries=0
    while is_alive "$2" "$3" "$4" && ! grep -qsE '^(State:.[ZX]|ShdPnd:.*[13579bdf]..$)' "/proc/$3/status"; do
        [ $((tries += 1)) -lt 1200 ] || fail "pid $3 was not killed"
        sleep 0.05
    done
    detached "$1"
    ;;
await-unit-start) # UNIT SECONDS
    tries=0
    while timeout 5 systemctl show -p SubState -- "$1" | grep -q '^SubState=start' &&
        [ $((tries += 1)) -le $(($2 * 4)) ]; do
        sleep 0.25
    done
    ;;
stop-by-script) # COMMAND BOOT PID TICKS
    (detached "$1")
    ! is_alive "$2" "$3" "$4" || echo signalled
    signal TERM "$2" "$3" "$4"
    ;;
after-exit) # PID STARTED UNIT PIDFILE: prints "killed" if the host shows a SIGKILL
    # A JVM removes its performance data file at every exit, unless it is killed.
    for file in /tmp/hsperfdata_*/"$1"; do
        [ ! -f "$file" ] || [ "$(stat -c %Y "$file")" -lt "$2" ] || echo killed
    done
    if [ -n "$3" ]; then
        exit_state=$(timeout 5 systemctl show -p ExecMainCode,ExecMainStatus -- "$3" | sort | xargs)
        [ "$exit_state" != 'ExecMainCode=2 ExecMainStatus=9' ] || echo killed
    fi
    [ ! -f "$4" ] || [ "$(cat "$4")" != "$1" ] || rm -f "$4"
    ;;
check-command) # COMMAND, and its program if that is not its first word
    sh -n -c "$1" || exit
    program=${2:-${1%% *}}
    case $program in
    *[!A-Za-z0-9_./-]*) ;;
    */*) [ -x "$program" ] || fail "$(id -un) cannot run $program" ;;
    *) command -v "$program" >/dev/null || fail "$program is not on the PATH of $(id -un)" ;;
    esac
    ;;
check-root) # SUDO SCRIPT VERB: whether an init script may be run as root
    if [ "$1" = yes ]; then
        sudo -n -l "$2" "$3" >/dev/null 2>&1 ||
            fail "sudo refuses; add \`$(id -un) ALL=(root) NOPASSWD: $2 $3\` to sudoers"
    elif [ "$(id -u)" -ne 0 ]; then
        fail "$(id -un) may not run \`$2 $3\`; set \`sudo = yes\`, or the command in the config"
    fi
    [ -x "$2" ] || fail "there is no $2"
    ;;
esac
