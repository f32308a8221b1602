# shellcheck shell=sh
# Finds out how to reach a store, and lists the directories that may be its mKahaDB child stores.
# Arguments: the broker's pid or "", the store directory, then other parents of child stores.

. probes/host/scripts/uncached.sh

root=/proc/$1/root
# Only in a container does the broker see a different directory than the host does.
if [ -z "$1" ] || [ ! -d "$root$2" ] ||
    [ "$(stat -L -c '%d %i' "$root$2")" = "$(stat -L -c '%d %i' "$2" 2>/dev/null)" ]; then
    root=
else
    echo through-process
fi
shift

ls "$root$1/" >/dev/null || exit
revalidate "$root$1/lock"
[ ! -e "$root$1/lock" ] || stat -L -c 'lock %Y' "$root$1/lock"

number=0
for parent; do
    for dir in "$root$parent"/*/; do
        name=${dir%/}
        name=${name##*/}
        case $name in
        *[!A-Za-z0-9_.#-]*) ;;
        *) echo "child $number $name" ;;
        esac
    done
    number=$((number + 1))
done
