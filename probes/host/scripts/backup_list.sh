# shellcheck shell=sh
# Lists what may be backups in some directories. backup_list.c describes the output.
# Arguments: the broker's pid or ""; the store directory; then each directory's role and path.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh
. probes/host/scripts/backup_files.sh

set_root "$1" "$2"
store=$2
shift 2

# Whether the directory $1 has a store's own journal files, and not only some that amqtop added.
has_journals() {
    for journal in "$1"/db-*.log "$1"/*/db-*.log; do
        case ${journal#"$1"/} in displaced/* | corrections-*) ;; *) [ ! -e "$journal" ] || return 0 ;; esac
    done
    return 1
}

list_backup() {
    case $1 in *[!A-Za-z0-9._#/-]*) return ;; esac
    # With journal files, a directory of this name is part of the archive, and no backup.
    case ${1##*/} in amqtop-*) for journal in "$1"/db-*.log*; do [ ! -e "$journal" ] || return; done ;; esac
    if [ -L "$1" ]; then return; elif [ -d "$1" ]; then form=directory; else form=regular; fi
    [ $form = directory ] || [ -f "$1" ] || return
    find "./$1" -xdev -exec stat -c 'entry %f %d:%i %h %b %B %Y' {} + 2>/dev/null
    case $1 in repair-*) has_journals "$1/old" ;; *) has_journals "$1" ;; esac && form=journals
    obstacle=$(obstacle_in "$1")
    echo "backup $form ${obstacle:-none} $1"
}

list_place() {
    echo place
    if enter_place "$1" "$2"; then
        echo "disk $(stat -f -c '%S %a %b' .) $(stat -c %m .)"
    else
        is_missing "$place" || echo forbidden
        return
    fi
    if [ "$1" = index ]; then
        set -- amqtop-*Z-* */amqtop-*Z-*
    else
        set -- contain*Z-* repair-*Z-* rebuild-index-*Z-* discard-store-*Z-*
    fi
    for name; do list_backup "$name"; done
}

if markers=$(list_markers); then
    echo markers-known
    [ -z "$markers" ] || printf '%s\n' "$markers" | sed 's/^/marker /'
fi
# A file with several links counts as a backup's own once all of its links have been seen.
while [ $# -gt 0 ]; do
    list_place "$1" "$2"
    shift 2
done | awk '
$1 == "entry" {
    bytes += $5 * $6
    if ($2 !~ /^8...$/ || ++links[$3] == $4) own += $5 * $6
    if ($7 > changed) changed = $7
    next
}
$1 == "backup" {
    printf "backup %s %s %.0f %.0f %.0f %s\n", $2, $3, bytes, own, changed, $4
    bytes = own = changed = 0
    next
}
{ print }
END { print "listed" }'
cd /
