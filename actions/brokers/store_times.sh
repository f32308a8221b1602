# shellcheck shell=sh
# Prints a checksum that changes when a broker writes to the store.
# Argument: the store directory.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

cd "$1" || fail "$(id -un) may not enter $1"
revalidate .
for file in lock db.data db-*.log */db.data */db-*.log; do
    revalidate "$file"
    [ ! -e "$file" ] || printf './%s\0' "$file"
done | xargs -0 -r stat -L -c '%n %s %y' | cksum
