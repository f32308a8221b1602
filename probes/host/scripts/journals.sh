# shellcheck shell=sh
# The size of each journal file, and which stores have an index.
# Arguments: the broker's pid, then folders that are a store or have stores right below.

root=/proc/$1/root
[ -d "$root/" ] || root=
shift

for top; do
    printf '%s\0' "$root$top"/db-*.log "$root$top"/db.data \
        "$root$top"/*/db-*.log "$root$top"/*/db.data
done | xargs -0 stat -L -c '%s %b %B %n' | ROOT=$root awk '
!listed[$0]++ {
    printf "file %.0f %s\n", ($2 && $2 * $3 < $1 ? $2 * $3 : $1),
        substr($0, length($1 " " $2 " " $3 " " ENVIRON["ROOT"]) + 1)
}'
