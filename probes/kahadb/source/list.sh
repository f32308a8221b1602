# shellcheck shell=sh
# Lists a folder's journal files, indexes and folders.
# Arguments: the broker's pid or "", and the folder.

. probes/host/scripts/uncached.sh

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
if is_on_network .; then
    echo network
    revalidate . db-*.log
    # Opening is not enough on a mount with `nocto`. Only a newer stat has this option.
    printf '%s\0' db-*.log | xargs -0 stat --cached=never -L -c %Y >/dev/null
fi
for name in db.data scheduleDB.data; do [ ! -e "$name" ] || echo "other $name"; done
for name in */; do [ ! -d "$name" ] || printf 'folder %s\n' "${name%/}"; done

format='journal %i %s %b %B %Y %y %Z %z %n'

# A name that cannot be examined may still be a journal's.
may_be_file() {
    [ -f "$1" ] || { [ ! -e "$1" ] && [ "$1" != 'db-*.log' ]; }
}

describe_all() {
    for name in db-*.log; do
        may_be_file "$name" || continue
        printf '%s\0' "$name"
    done | xargs -0 -r stat -L -c "$format"
}

is_gone() {
    for other in db-*.log; do [ "$other" != "$1" ] || return 1; done
}

if journals=$(describe_all); then
    [ -z "$journals" ] || printf '%s\n' "$journals"
else
    # Only a file that a broker has just deleted may be left out.
    for name in db-*.log; do
        ! may_be_file "$name" || stat -L -c "$format" "$name" || is_gone "$name" || exit
    done
fi
echo listed
