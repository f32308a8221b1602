# shellcheck shell=sh
# Creates a file from standard input, unless it exists. It gets its name only once it is complete.
# Arguments: the path, the length, and the directory of the journal files whose mode it gets.

dir=${1%/*}
partial=$dir/.partial.$$
trap 'rm -f "$partial"' EXIT

if [ ! -d "$dir" ]; then
    mkdir -p "$dir" || exit
    [ ! -d "$3" ] || chmod "$(stat -L -c %a "$3")" "$dir" || exit
fi
cat >"$partial" || exit
if [ "$(wc -c <"$partial")" -ne "$2" ]; then
    echo "$1 was truncated during the upload" >&2
    exit 1
fi
mode=$(stat -L -c %a "$3"/db-*.log 2>/dev/null | head -n 1)
[ -z "$mode" ] || chmod "$mode" "$partial" || exit
[ -e "$1" ] || { sync "$partial" && mv "$partial" "$1"; } || exit
sync "$dir"
