# shellcheck shell=sh
# Lists the journal, index and temporary files of stores. journal_list.h describes the modes, and
# journal_list.c the output.
# Arguments: the broker's pid or ""; "summary", "files" or "exact"; then absolute directories.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

pid=$1 mode=$2
shift 2

# A name may contain a newline but never "//", so that ends each entry on its way to format_entries.
stat_format='stat %f %i %s %b %B %Y %y %Z %z /%n//'

matching_names() {
    for pattern; do
        # shellcheck disable=SC2086
        set -- $pattern
        if [ "$1" != "$pattern" ] || [ -e "$1" ]; then printf '%s\0' "$@"; fi
    done
}

# Prints an entry for each file that matches a pattern. Fails if one could not be examined.
stat_matches() {
    matching_names "$@" | xargs -0 -r stat -L -c "$stat_format" --
}

is_still_listed() {
    for listed in db-*.log; do [ "$listed" != "$1" ] || return 0; done
    return 1
}

# Only a journal file that the broker has just deleted may be left out without a word.
stat_every_journal() {
    if entries=$(stat_matches 'db-*.log'); then
        [ -z "$entries" ] || printf '%s\n' "$entries"
        return
    fi
    for name in db-*.log; do
        [ "$name" = 'db-*.log' ] || stat -L -c "$stat_format" "$name" ||
            ! is_still_listed "$name" || printf 'unexamined %s//\n' "$name"
    done
}

list_exactly() {
    revalidate . db-*.log db.data
    if is_on_network .; then
        echo network//
        # Opening is not enough on a mount with `nocto`. Only a newer stat has this option.
        matching_names 'db-*.log' | xargs -0 -r stat --cached=never -L -c %Y >/dev/null
    fi
    # A pattern would match nothing if the directory could not be read, and hide the error.
    ls >/dev/null || return
    for name in */; do [ ! -d "$name" ] || printf 'subdirectory %s/\n' "$name"; done
    stat_every_journal
    stat_matches '*[dD][bB].data' db.redo db.free '*.tmp'
    echo listed//
}

# mKahaDB may have thousands of subdirectories, so none of them costs a process of its own.
list_with_subdirectories() {
    for name in */; do
        [ ! -d "$name" ] || { [ -r "$name" ] && [ -x "$name" ]; } ||
            printf 'forbidden-subdirectory %s/\n' "$name"
    done
    stat_matches 'db-*.log' '*[dD][bB].data' '*.tmp' '*/db-*.log' '*/db.data' '*/*.tmp'
    echo listed//
}

# Puts each entry on one line, with "?" for a newline in a name, and leaves out what is no regular
# file. For a summary, it adds up the journal files of each directory instead of printing them.
format_entries() {
    awk -v mode="$mode" '
function with_fraction(seconds, clock) {
    return seconds (match(clock, /[.][0-9]+/) ? substr(clock, RSTART) : "")
}
{ entry = entry $0 }
!sub(/\/\/$/, "", entry) { entry = entry "?"; next }
{ $0 = entry; entry = "" }
$0 == "listed" { listed = 1; next }
$1 != "stat" { print; next }
$2 !~ /^8...$/ { next }
{ name = substr($0, index($0, "/") + 1); allocated = $5 * $6 }
mode != "summary" || name ~ /[.]tmp$/ {
    printf "file %s %s %.0f %s %s %s\n", $3, $4, allocated, with_fraction($7, $9),
        with_fraction($11, $13), name
    next
}
{
    directory = index(name, "/") ? substr(name, 1, index(name, "/") - 1) : "."
    if (!(directory in index_length)) index_length[directory] = "none"
    if (name ~ /[.]data$/) { index_length[directory] = $4; next }
    files[directory]++
    used[directory] += allocated < $4 ? allocated : $4
    lengths[directory] += $4
}
END {
    for (directory in index_length)
        printf "total %d %.0f %.0f %s %s\n", files[directory], used[directory], lengths[directory],
            index_length[directory], directory
    if (listed) print "status listed"
}'
}

[ "$mode" != exact ] || echo "now $(date +%s)"
for path; do
    echo directory
    set_root "$pid" "$path"
    if cd "$root$path" && [ -r . ]; then
        if [ "$mode" = exact ]; then list_exactly; else list_with_subdirectories; fi | format_entries
        cd /
    elif [ -d "$root$path" ]; then
        echo status forbidden
    elif is_missing "$root$path"; then
        echo status missing
    else
        echo status inaccessible
    fi
done
