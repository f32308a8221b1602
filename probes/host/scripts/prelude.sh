# shellcheck shell=sh
# Functions that many scripts use. The build puts them in place of the line that sources this file.

# Sets `root` to the prefix under which the files of process $1 are found, since a broker in a
# container has other mounts than its host. The prefix is empty if $1 is "", if this user may not
# enter that process's root, or if the optional path $2 already leads through /proc.
# shellcheck disable=SC2034
set_root() {
    root=/proc/$1/root
    [ -n "$1" ] && [ -d "$root/" ] && [ "${2#/proc/}" = "$2" ] || root=
}

# Whether the absolute path $1 is known not to exist. Below a directory that this user may not
# enter, that cannot be known.
is_missing() {
    nearest_parent=${1%/*}
    while [ -n "$nearest_parent" ] && [ ! -d "$nearest_parent" ]; do
        nearest_parent=${nearest_parent%/*}
    done
    [ ! -e "$1" ] && [ -x "$nearest_parent/" ]
}

# Ends the script with the error $1, and the exit status $2 or 1.
fail() {
    printf '%s\n' "$1" >&2
    exit "${2:-1}"
}
