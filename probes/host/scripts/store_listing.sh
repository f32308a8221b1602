# shellcheck shell=sh
# Every few seconds: when the configuration was edited, the stamps by which two hosts can tell
# whether they share a directory, and after a line "data", the summary of the stores.
# Arguments: the broker's pid or ""; any number of "config FILE", "scheduler DIRECTORY" and
# "index DIRECTORY"; then the arguments of journal_list.sh.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

set_root "$1"
shift

# Prints the inode and a checksum of the first of these files that can be read.
stamp() {
    for file; do
        [ -r "$file" ] || continue
        direct=
        ! is_on_network "$file" || direct=iflag=direct
        echo "$(stat -L -c %i "$file") $(dd if="$file" $direct bs=4096 count=1 | cksum)"
        return
    done
    if is_missing "$1"; then echo missing; else echo unknown; fi
}

while :; do
    case $1 in
    config) stat -L -c 'edited %Y' "$root$2" ;;
    scheduler) echo "scheduler $(stamp "$root$2/lock")" ;;
    index) echo "index $(stamp "$root$2/db.data" "$root$2"/*/db.data)" ;;
    *) break ;;
    esac
    shift 2
done

echo data
. probes/host/scripts/journal_list.sh
