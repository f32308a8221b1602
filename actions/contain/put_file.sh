# shellcheck shell=sh
# Saves standard input to a file that only its owner can read. The file gets its final name only if
# all of the input has arrived.
# Arguments: the file's path, and its length in bytes.

umask 077
directory=${1%/*}
[ -d "$directory" ] || mkdir "$directory" || exit
draft=$1.$$.part
if ! cat >"$draft" || [ "$(wc -c <"$draft")" -ne "$2" ]; then
    rm -f "$draft"
    exit 1
fi
sync "$draft" 2>/dev/null
mv "$draft" "$1"
