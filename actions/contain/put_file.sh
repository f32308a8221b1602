# shellcheck shell=sh
# Saves its input for the store's owner alone. Arguments: the file, and its length in bytes.

umask 077
folder=${1%/*}
[ -d "$folder" ] || mkdir "$folder" || exit
draft=$1.$$.part
if ! cat >"$draft" || [ "$(wc -c <"$draft")" -ne "$2" ]; then
    rm -f "$draft"
    exit 1
fi
sync "$draft" 2>/dev/null
mv "$draft" "$1"
