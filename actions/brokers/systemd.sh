# shellcheck shell=sh
# Prints the state of a systemd unit, and which commands the user may run on it. Changes nothing.
# Arguments: "yes" to use sudo, the unit, and the commands to test for running as
# root. No argument of a command may contain a space.

by_sudo=$1 unit=$2 unit_dir=/etc/systemd/system
shift 2

[ -d /run/systemd/system ] || exit 0
echo systemd
[ ! -e "$unit_dir/$unit.d/zz-amqtop-hold.conf" ] || echo drop-in
if [ "$(readlink "$unit_dir/$unit")" = /dev/null ]; then
    echo masked
elif [ "$(readlink "/run/systemd/system/$unit")" = /dev/null ]; then
    echo masked-until-reboot
fi
if [ -f "$unit_dir/$unit" ]; then
    echo unmaskable
    # `disable` would remove a linked unit, and `enable` restores only what [Install] names.
    [ ! -L "$unit_dir/$unit" ] && grep -qE '^[[:space:]]*(Wanted|Required)By' "$unit_dir/$unit" &&
        echo installable
fi

timeout 10 systemctl show -p ActiveState,WantedBy,RequiredBy,UpheldBy,BoundBy,TriggeredBy -- "$unit" |
    while IFS='=' read -r name values; do
        for value in $values; do
            if [ "$name" = ActiveState ]; then
                echo "$value"
            elif [ -L "$unit_dir/$value.wants/$unit" ] || [ -L "$unit_dir/$value.requires/$unit" ]; then
                echo enabled
            else
                printf 'needed-by %s\n' "$value"
            fi
        done
    done

# `sudo -l` also lists what needs a password, as every command does for a typical administrator.
sudo_allows() {
    sudo -n -l "$@" >/dev/null 2>&1 || return
    [ "$1" = systemctl ] || sudo -n -l 2>/dev/null |
        grep -qE "[(](root|ALL)[^)]*[)].*NOPASSWD:(.*[ ,])?(ALL(,|\$)|[^ ]*/$1([ ,]|\$))"
}

polkit_allows() {
    case "$1 $2" in
    'systemctl '*mask | 'systemctl '*able) action=manage-unit-files ;;
    'systemctl daemon-reload') action=reload-daemon ;;
    'systemctl '*) action=manage-units ;;
    *) return 1 ;;
    esac
    pkcheck --action-id "org.freedesktop.systemd1.$action" --process $$ >/dev/null 2>&1
}

set -f
uid=$(id -u)
echo "user $(id -un)"
for command; do
    # shellcheck disable=SC2086 # a command is meant to split into its words
    if [ "$by_sudo" = yes ]; then sudo_allows $command; else [ "$uid" -eq 0 ] || polkit_allows $command; fi &&
        printf 'may %s\n' "$command"
done
exit 0
