# shellcheck shell=sh
# Backs up a store's files, moves them aside, or puts them back. Every job is idempotent.
# Arguments: the job; the kinds of file, as words; the store's `lock`; then for each store the
# directories of its journal, its index and its backup, and its first writable journal file.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

job=$1 kinds=$2 lock=$3
shift 3

wants() {
    case " $kinds " in *" $1 "*) ;; *) return 1 ;; esac
}

# Creates a directory with the same permissions as the store's.
make_directory() {
    [ -d "$1" ] || mkdir -p "$1" || exit
    chmod "$(stat -L -c %a "$journals")" "$1" 2>/dev/null
    rm -f "$1"/.partial.*
}

# cp may read a network filesystem through the host's cache. A clone is safe: the server makes it.
copy_bytes() {
    if is_on_network "$1"; then
        cp -p --reflink=always "$1" "$2" 2>/dev/null || {
            (umask 077 && dd if="$1" of="$2" iflag=direct bs=1M conv=sparse status=none) &&
                cp -p --attributes-only "$1" "$2"
        }
    else
        cp -p --reflink=auto "$1" "$2" 2>/dev/null || cp -p "$1" "$2"
    fi
}

# A file that cannot be read compares as different.
are_equal() {
    { uncached_cat "$1" || echo first; } | {
        { uncached_cat "$2" || echo second; } | cmp -s - /dev/fd/3
    } 3<&0
}

# The copy gets its name only once it is complete. A file that a broker has just deleted is skipped.
copy() {
    partial=${2%/*}/.partial.$$
    if copy_bytes "$1" "$partial" && sync "$partial"; then
        mv "$partial" "$2" || exit
    else
        rm -f "$partial"
        [ ! -e "$1" ] || exit 1
    fi
}

volume() {
    stat -L -c %d "$1" && df -P "$1" | sed '1d; s/^[^%]*% *//'
}

# Moves $1 into the directory $2. If a different file there has the same name, this fails, or with
# $3 set to "renaming" uses NAME.1, NAME.2 and so on.
move() {
    target=$2/${1##*/} serial=0
    while [ -e "$target" ] && ! are_equal "$1" "$target"; do
        [ "$3" = renaming ] || fail "$target is in the way of $1; move it elsewhere"
        serial=$((serial + 1))
        target=$2/${1##*/}.$serial
    done
    if [ "$route" != "${1%/*} to $2" ]; then
        route="${1%/*} to $2" way=copy
        [ "$(volume "${1%/*}")" != "$(volume "$2")" ] || way=rename
    fi
    if [ ! -e "$target" ] && [ "$way" = rename ]; then
        mv "$1" "$target" || exit
    else
        [ -e "$target" ] || copy "$1" "$target"
        sync "$2" && rm -f "$1" || exit
    fi
}

# Each of these calls $2 for every such file in the directory $1, with the remaining arguments.

each_journal() {
    wants journal || return 0
    dir=$1 call=$2
    shift 2
    for file in "$dir"/db-*.log; do
        id=${file##*/db-}
        id=${id%.log}
        case $id in '' | *[!0-9]*) ;; *) "$call" "$file" "$@" ;; esac
    done
}

each_temp() {
    wants temp || return 0
    dir=$1 call=$2
    shift 2
    for file in "$dir"/*.tmp; do
        [ ! -f "$file" ] || "$call" "$file" "$@"
    done
}

each_index() {
    wants index || return 0
    dir=$1 call=$2
    shift 2
    for file in "$dir/db.data" "$dir/db.redo" "$dir/db.free"; do
        [ ! -e "$file" ] || "$call" "$file" "$@"
    done
}

each_file() {
    each_index "$index" "$@"
    each_temp "$index" "$@"
    each_temp "$journals" "$@"
    each_journal "$journals" "$@"
}

link_finished() {
    [ "$id" -ge "$writable" ] || [ -e "$backup/${1##*/}" ] || ln "$1" "$backup/" 2>/dev/null
}

copy_missing() {
    [ -e "$2/${1##*/}" ] || copy "$1" "$2/${1##*/}"
}

copy_writable() {
    [ "$id" -lt "$writable" ] || copy_missing "$@"
}

move_if_stale() {
    if [ -n "$(find "$1" -mmin +10)" ] || [ -n "$(find "$lock" -newer "$1" 2>/dev/null)" ]; then
        move "$1" "$backup" renaming
    fi
}

# The files that a broker could delete or overwrite soonest go first.
keep() {
    make_directory "$backup"
    each_journal "$journals" link_finished
    each_journal "$journals" copy_writable "$backup"
    each_file copy_missing "$backup"
}

# .moved records that the move is complete, so any file in the store directory is newer.
aside() {
    make_directory "$backup"
    [ ! -e "$backup/.moved" ] || return 0
    each_file move "$backup" renaming
    sync "$backup" "$journals" && : >"$backup/.moved" || exit
}

back() {
    [ -d "$backup" ] || return 0
    mkdir -p "$journals" "$index" || exit
    # This also ends a copy that an interrupted run has left running.
    rm -f "$backup"/.partial.* "$journals"/.partial.* "$index"/.partial.*
    if [ -e "$backup/.moved" ]; then
        make_directory "$backup/displaced"
        each_file move "$backup/displaced" renaming
        sync "$backup/displaced" "$journals" "$index" && rm "$backup/.moved" &&
            sync "$backup" || exit
    fi
    each_journal "$backup" move "$journals"
    each_temp "$backup" move "$index"
    each_index "$backup" move "$index"
}

note_highest() {
    [ ! -e "$1" ] || [ "$id" -le "$highest" ] || highest=$id
}

# A file with the same name and other contents was written by a broker, and stays.
withdraw() {
    [ "$id" -ge "$highest" ] || ! are_equal "$1" "$journals/${1##*/}" ||
        move "$journals/${1##*/}" "$backup" renaming
}

# For the next two, $index is the archive. An identical copy of a journal file may be overwritten.
protect() {
    own=$journals/${1##*/}
    if [ -e "$1" ] && { [ "$id" -gt "$highest" ] || { [ -e "$own" ] && ! are_equal "$1" "$own"; }; }; then
        [ -d "$backup" ] || make_directory "$backup"
        move "$1" "$backup" renaming
    fi
}

unprotect() {
    [ ! -e "$1" ] || [ -e "$index/${1##*/}" ] || move "$1" "$index"
}

while [ $# -gt 0 ]; do
    journals=$1 index=$2 backup=$3 writable=$4 highest=0
    shift 4
    revalidate "$journals" "$index" "$backup"
    case $job in
    keep) keep ;;
    aside) aside ;;
    back) back ;;
    return) each_journal "$backup" copy_missing "$journals" ;;
    withdraw) each_journal "$backup" note_highest && each_journal "$backup" withdraw ;;
    protect) each_journal "$journals" note_highest && each_journal "$index" protect ;;
    unprotect) each_journal "$backup" unprotect && rmdir "$backup" 2>/dev/null ;;
    stale) make_directory "$backup" && each_file move_if_stale ;;
    esac
    for dir in "$journals" "$index" "$backup" "${backup%/*}"; do
        [ ! -d "$dir" ] || sync "$dir" || exit
    done
done
