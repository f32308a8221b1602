# shellcheck shell=sh
# Removes one backup, unless anything about it or the store has changed since it was listed.
# Arguments: the broker's pid or ""; the store directory; the marker files that were listed, with a
# slash around each; the role and the path of the backup's directory; and the backup's name there.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh
. probes/host/scripts/backup_files.sh

set_root "$1" "$2"
store=$2 expected=$3 name=$6

markers=$(list_markers) || fail "$store cannot be read; check the mount"
for marker in $markers; do
    case $expected in */"$marker"/*) ;; *) fail "$store/.amqtop/$marker has just appeared" ;; esac
done
enter_place "$4" "$5" || fail "$(id -un) may not enter $5"
[ -f "$name" ] || [ -d "$name" ] || fail "$5/$name is gone"
obstacle=$(obstacle_in "$name")
[ -z "$obstacle" ] || fail "$5/$name has just changed; see amqtop backups"

if [ -f "$name" ]; then
    rm -f "./$name"
    exit
fi
doomed=${name%.removing}.removing
if [ "$doomed" != "$name" ]; then
    if [ -e "$doomed" ] || [ -L "$doomed" ]; then fail "$5/$doomed is in the way"; fi
    mv "./$name" "./$doomed" || exit
fi
# A file that somebody adds meanwhile stays, and so does its directory.
find_own_files "$doomed" -delete && find "./$doomed" -xdev -depth -type d -delete
