# shellcheck shell=sh
# Lists the files of stores. It prints no name but a journal's, so none can be taken for a record.
# Arguments: for each store, the folder of its journals and that of its index.

. probes/host/scripts/uncached.sh

# A broker that runs may delete a file at any time, and a pattern may match none.
describe() {
    format=$1
    shift
    printf '%s\0' "$@" | xargs -0 stat -L -c "$format" 2>/dev/null
}

while [ $# -gt 0 ]; do
    echo "part $#"
    (
        cd "$1" && ls >/dev/null || exit
        revalidate db-*.log
        for file in db-*.log; do
            case $file in db-*[!0-9]*.log | db-.log) ;; *) printf '%s\0' "$file" ;; esac
        done | xargs -0 stat -L -c 'journal %s %b %B %Y %n' 2>/dev/null
        exit 0
    ) || exit
    [ ! -e "$2" ] || ls "$2/" >/dev/null || exit
    revalidate "$2/db.data"
    describe 'length %s' "$2/db.data"
    describe 'index %s %b %B' "$2/db.data" "$2/db.redo" "$2/db.free"
    describe 'temp %s %b %B' "$2"/*.tmp
    [ "$1" = "$2" ] || describe 'temp %s %b %B' "$1"/*.tmp
    shift 2
done
