# shellcheck shell=sh
# Functions that bypass a network filesystem's caches. The build puts them in place of the line that
# sources this file.
#
# While a process has a file open for writing, its host assumes that every change to the file is its
# own, and keeps its cached pages. So after a second broker has written to the store, the first
# broker's host can show the old `lock` and journals indefinitely.

# The argument is a filesystem's type, as `stat -f` or /proc/mounts names it.
is_network_type() {
    case $1 in nfs* | cifs | smb*) ;; *) return 1 ;; esac
}

is_on_network() {
    is_network_type "$(stat -f -c %T "$1")"
}

# Opening a file or a directory makes the host ask the server for its times, and drop the cached
# names of a directory that has changed.
revalidate() {
    for revalidated; do
        # Opening a named pipe would wait for a writer.
        [ ! -r "$revalidated" ] || [ -p "$revalidated" ] || true <"$revalidated"
    done
}

# Prints a file as its server has it. Other filesystems may refuse O_DIRECT, and do not need it.
uncached_cat() {
    if is_on_network "$1"; then
        dd if="$1" iflag=direct bs=1M status=none
    else
        cat "$1"
    fi
}
