# shellcheck shell=sh
# The last lines of a log that tell of the broker's life, if the log has changed.
# Arguments: the broker's pid or "", the log, the version last read, and the phrases, one a line.

root=/proc/$1/root
[ -n "$1" ] && [ -d "$root/" ] || root=
log=$root$2

[ -r "$log" ] || exit
version=$(stat -L -c '%i %s %Y' "$log")
echo "version $version"
[ "$version" != "$3" ] || exit

# The log's lines name no time zone. Its last line was written at its mtime, which gives the zone.
excerpt() {
    stat -L -c 'modified %Y' "$1"
    tail -c 65536 "$1" | grep -aE '[0-9][ T][0-9]{2}:[0-9]{2}:[0-9]{2}' | tail -n 1 |
        cut -c 1-200 | sed 's/^/last /'
    tail -c "$bytes" "$1" | grep -aF -e "$2" | tail -n 40 | cut -c 1-4500 | sed 's/^/line /' | grep -a .
}

# After the first look, only what was added: a broker that logs much must not cost much.
bytes=4194304
if [ "${3%% *}" = "${version%% *}" ]; then
    before=${3#* } now=${version#* }
    added=$((${now% *} - ${before% *} + 65536))
    [ "$added" -lt 65536 ] || [ "$added" -gt "$bytes" ] || bytes=$added
fi
if ! excerpt "$log" "$4" && [ -z "$3" ]; then
    # The one line of an idle standby may have been rotated away.
    # shellcheck disable=SC2012
    ls -t "$log"[.-]* | head -n 8 | while read -r older; do excerpt "$older" "$4" && break; done
fi
