# shellcheck shell=sh
# What decides the commands for a unit. Changes nothing.
# Arguments: "yes" to use sudo, the unit, then commands, of which it prints those that may be run as
# root. No word of a command holds a space.

by_sudo=$1 unit=$2 folder=/etc/systemd/system
shift 2

[ -d /run/systemd/system ] || exit 0
echo systemd
[ ! -e "$folder/$unit.d/zz-amqtop-hold.conf" ] || echo drop-in
if [ "$(readlink "$folder/$unit")" = /dev/null ]; then
    echo masked
elif [ "$(readlink "/run/systemd/system/$unit")" = /dev/null ]; then
    echo masked-until-reboot
fi
if [ -f "$folder/$unit" ]; then
    echo unmaskable
    # `disable` would remove a linked unit, and `enable` restores only what [Install] names.
    [ ! -L "$folder/$unit" ] && grep -qE '^[[:space:]]*(Wanted|Required)By' "$folder/$unit" &&
        echo installable
fi

timeout 10 systemctl show -p ActiveState,WantedBy,RequiredBy,UpheldBy,BoundBy,TriggeredBy -- "$unit" |
    while IFS='=' read -r name values; do
        for value in $values; do
            if [ "$name" = ActiveState ]; then
                echo "$value"
            elif [ -L "$folder/$value.wants/$unit" ] || [ -L "$folder/$value.requires/$unit" ]; then
                echo enabled
            else
                printf 'needed-by %s\n' "$value"
            fi
        done
    done

# `sudo -l` also lists what needs a password, as everything does for an ordinary administrator.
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
