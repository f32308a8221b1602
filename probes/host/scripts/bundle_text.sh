# shellcheck shell=sh
# One text for a bundle.
# Arguments: the broker's pid or ""; "log", "file" or "directory"; its path or journald:UNIT.

. probes/host/scripts/prelude.sh

set_root "$1"
path=$root$3
limit=1048576

# A line that the limit cuts may be the second half of a secret.
last_lines() {
    { echo && tail -c "$limit"; } | tail -c "$limit" | tail -n +2 | tr -d '\000'
}

case $2:$3 in
log:journald:*)
    lines=$(journalctl -q --no-pager -o short-iso -n 10000 -u "${3#journald:}") &&
        [ -n "$lines" ] && echo data && printf '%s\n' "$lines" | last_lines
    ;;
log:*) [ -f "$path" ] && [ -r "$path" ] && echo data && last_lines <"$path" ;;
file:*) [ -f "$path" ] && [ -r "$path" ] && echo data && head -c "$limit" "$path" | tr -d '\000' ;;
directory:*)
    # shellcheck disable=SC2012
    cd "$path" && [ -r . ] && echo data && printf '%s\n' "$3" &&
        TZ=UTC ls -lARi --full-time . 2>&1 | head -c $((4 * limit))
    ;;
esac
