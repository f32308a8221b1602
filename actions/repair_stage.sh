# shellcheck shell=sh
# Makes the files of a new store beside the old one, and prints the storage's time.
# Arguments: `clear` and the new store's folder; or `put`, a file's path, its length, and the folder
# of the store that it is meant for. Its bytes are the input.

case $1 in
clear)
    mkdir -p "$2" && rm -f "$2"/db-*.log "$2"/*/db-*.log && touch "$2" || exit
    ;;
put)
    mkdir -p "${2%/*}" "$4" && chmod "$(stat -L -c %a "$4")" "${2%/*}" || exit
    # As open as the store's other files, for a standby that runs under another account.
    mode=$(stat -L -c %a "$4"/db-*.log "$4"/../*/db-*.log 2>/dev/null | head -n 1)
    partial=${2%/*}/.partial.$$
    trap 'rm -f "$partial"' EXIT
    cat >"$partial" || exit
    if [ "$(wc -c <"$partial")" -ne "$3" ]; then
        echo "$2 was cut short on its way" >&2
        exit 1
    fi
    [ -z "$mode" ] || chmod "$mode" "$partial" || exit
    sync "$partial" && mv "$partial" "$2" && sync "${2%/*}" || exit
    ;;
esac
stat -c %Y "$2"
