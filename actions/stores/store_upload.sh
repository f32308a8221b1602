# shellcheck shell=sh
# Makes a file from its input, unless there is one. The file has its name only once it is whole.
# Arguments: its path, its length, and the folder of the journals whose mode it is to have.

folder=${1%/*}
partial=$folder/.partial.$$
trap 'rm -f "$partial"' EXIT

if [ ! -d "$folder" ]; then
    mkdir -p "$folder" || exit
    [ ! -d "$3" ] || chmod "$(stat -L -c %a "$3")" "$folder" || exit
fi
cat >"$partial" || exit
if [ "$(wc -c <"$partial")" -ne "$2" ]; then
    echo "$1 was cut short on its way" >&2
    exit 1
fi
mode=$(stat -L -c %a "$3"/db-*.log 2>/dev/null | head -n 1)
[ -z "$mode" ] || chmod "$mode" "$partial" || exit
[ -e "$1" ] || { sync "$partial" && mv "$partial" "$1"; } || exit
sync "$folder"
