# shellcheck shell=sh
# Sums the journals and the index in each store, and lists its temporary files.
# Arguments: the broker's pid or ""; any number of "config FILE", "scheduler FOLDER" and
# "index FOLDER"; then folders that are a store or have stores right below.

. probes/host/scripts/uncached.sh

root=/proc/$1/root
[ -n "$1" ] && [ -d "$root/" ] || root=
shift

# Prints the inode and a checksum of the first of these files that exists.
stamp() {
    for file; do
        [ -r "$file" ] || continue
        direct=
        ! is_on_network "$file" || direct=iflag=direct
        echo "$(stat -L -c %i "$file") $(dd if="$file" $direct bs=4096 count=1 | cksum)"
        return
    done
    # A file is known to be missing only if the nearest folder above it can be entered.
    above=$1
    while [ -n "$above" ] && [ ! -e "$above" ]; do above=${above%/*}; done
    if [ -d "$above/" ] && [ -x "$above/" ]; then echo missing; else echo unknown; fi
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

for top; do
    for folder in "$root$top" "$root$top"/*/; do
        [ ! -d "$folder" ] || { [ -r "$folder" ] && [ -x "$folder" ]; } ||
            printf 'unreadable %s\n' "${folder#"$root"}"
    done
done
[ -d "$root$1" ] || printf 'unreadable %s\n' "$1"

for top; do
    for file in "$root$top"/*.tmp "$root$top"/*/*.tmp; do
        [ -f "$file" ] && printf 'temp %s %s\n' "$(stat -L -c '%s %Y' "$file")" "${file#"$root"}"
    done
done | sort -u

for top; do
    printf '%s\0' "$root$top"/db-*.log "$root$top"/*[dD][bB].data \
        "$root$top"/*/db-*.log "$root$top"/*/db.data
done | xargs -0 stat -L -c '%s %b %B %n' | ROOT=$root awk '
!counted[$0]++ {
    folder = substr($0, length($1 " " $2 " " $3 " " ENVIRON["ROOT"]) + 1)
    sub(/\/[^\/]*$/, "", folder)
    if (!(folder in index_bytes)) index_bytes[folder] = "none"
    if (/[.]data$/) { index_bytes[folder] = $1; next }
    files[folder]++
    apparent[folder] += $1
    allocated[folder] += $2 * $3 < $1 ? $2 * $3 : $1
}
END {
    for (folder in index_bytes)
        printf "folder %d %.0f %.0f %s %s\n", files[folder], allocated[folder], apparent[folder],
            index_bytes[folder], folder
    print "end"
}'
