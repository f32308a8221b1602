# shellcheck shell=sh
# Lists a folder's journal files, indexes and folders.
# Arguments: the broker's pid or "", and the folder.

root=/proc/$1/root
[ -n "$1" ] && [ -d "$root/" ] && [ "${2#/proc/}" = "$2" ] || root=

if ! cd "$root$2" || [ ! -r . ]; then
    # It is missing only if the nearest folder above it can be entered.
    path=$2
    while [ -n "$path" ] && [ ! -e "$root$path" ]; do path=${path%/*}; done
    if [ -x "$root$path/" ] && [ "$path" != "$2" ]; then echo missing; else echo forbidden; fi
    exit
fi

echo "now $(date +%s)"
for name in db.data scheduleDB.data; do [ ! -e "$name" ] || echo "other $name"; done
for name in */; do [ ! -d "$name" ] || printf 'folder %s\n' "${name%/}"; done

# Opening a file makes NFS ask the server for its times.
for name in db-*.log; do
    [ -f "$name" ] || continue
    true <"$name"
    printf '%s\0' "$name"
done | xargs -0 -r stat -L -c 'journal %i %s %b %B %Y %y %Z %z %n'
echo listed
