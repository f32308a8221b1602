# shellcheck shell=sh
# Prints the free space for a store and for its backup, which need not exist yet.
# Arguments: the two directories.

describe() {
    blocks=$(stat -f -c '%S %a' "$2") || exit
    # A link or a rename cannot leave its mount, even for another mount of the same device.
    mount=$(df -P "$2" | sed '1d; s/^[^%]*% *//' | cksum)
    echo "$1 $blocks $(stat -L -c %d "$2") $mount"
}

nearest=$2
while [ ! -e "$nearest/." ] && [ ! -e "$nearest" ]; do
    nearest=${nearest%/*}
done
if [ ! -d "$nearest/" ] || [ ! -w "$nearest/" ] || [ ! -x "$nearest/" ]; then
    printf '%s cannot create a directory in %s\n' "$(id -un)" "${nearest:-/}" >&2
    exit 1
fi
describe store "$1"
describe backup "$nearest/"
