# shellcheck shell=sh
# Writes the files of a new store next to the old one, and prints the time by the clock of the old
# store's filesystem. Arguments: the directory that has `lock`, and then one of
#   clear DIRECTORY          deletes the journal files of an earlier attempt
#   put PATH BYTES STORE     writes standard input to PATH, for the store in the directory STORE

# The new files may be on storage with another clock, and keep their times when they are moved.
clock=$1/.amqtop/.clock.$$ partial=
shift
trap 'rm -f "$clock" ${partial:+"$partial"}' EXIT
touch "$clock" || exit

case $1 in
clear)
    mkdir -p "$2" && rm -f "$2"/db-*.log "$2"/*/db-*.log || exit
    ;;
put)
    mkdir -p "${2%/*}" "$4" && chmod "$(stat -L -c %a "$4")" "${2%/*}" || exit
    # The file gets the mode of the store's others, for a standby that runs under another account.
    mode=$(stat -L -c %a "$4"/db-*.log "$4"/../*/db-*.log 2>/dev/null | head -n 1)
    partial=${2%/*}/.partial.$$
    cat >"$partial" || exit
    if [ "$(wc -c <"$partial")" -ne "$3" ]; then
        echo "$2 was cut short on its way" >&2
        exit 1
    fi
    [ -z "$mode" ] || chmod "$mode" "$partial" || exit
    touch -r "$clock" "$partial" || exit
    sync "$partial" && mv "$partial" "$2" && sync "${2%/*}" || exit
    ;;
esac
stat -c %Y "$clock"
