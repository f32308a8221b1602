# shellcheck shell=sh
# Functions that read past a network filesystem's caches. The build puts this text in place of a
# script's line `. probes/host/scripts/uncached.sh`.
#
# While a process has a file open for writing, its host takes every change of that file for its own,
# and keeps the pages that it has cached. So the host of a broker that held the store first can show
# `lock` and the journals as they were before a second broker wrote to them, for as long as it likes.

# The argument is a filesystem's type, as `stat -f` or /proc/mounts names it.
is_network_type() {
    case $1 in nfs* | cifs | smb*) ;; *) return 1 ;; esac
}

is_on_network() {
    is_network_type "$(stat -f -c %T "$1")"
}

# Opening a file or a folder makes the host ask the server for its times, and forget which names a
# folder had if that has changed.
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
