# shellcheck shell=sh
# Functions for listing and removing backups. The build puts them in place of the line that sources
# this file. They need `root` and `store`.
# shellcheck disable=SC2154

# Enters the directory $2, whose role $1 is "store" for one in .amqtop, "index" or "configured".
# Sets `linked` if a symbolic link leads there that the configuration does not name.
enter_place() {
    place=$root$2 linked=
    [ "$1" != configured ] || place=$2
    [ "$1" != store ] || { [ ! -L "$place" ] && [ ! -L "${place%/*}" ]; } || linked=yes
    revalidate "$place"
    cd "$place" 2>/dev/null && [ -r . ] || return
    store_links=$(find "$root$store/" -maxdepth 2 -type l -exec readlink {} + 2>/dev/null) || true
}

# Prints the names of the files in .amqtop that show unfinished or unverified work. Fails unless
# the store is there to be read, since an empty mount point says nothing about such work.
list_markers() {
    revalidate "$root$store" "$root$store/.amqtop"
    if [ -e "$root$store/.amqtop" ]; then
        [ -r "$root$store/.amqtop" ] && [ -x "$root$store/.amqtop" ] || return
    else
        [ -e "$root$store/lock" ] || return
    fi
    for marker in "$root$store"/.amqtop/*; do
        case ${marker##*/} in
        procedure.* | contested | record.contested* | rotation.* | unverified.*)
            printf '%s\n' "${marker##*/}"
            ;;
        esac
    done
}

# Runs find on $1 with the remaining arguments, and then a test for the files that amqtop puts into
# a backup, and then the action $2.
find_own_files() {
    top=$1 action=$2
    shift 2
    # Only this much of a regular expression is the same in GNU's and in BusyBox's find.
    digits='[0-9][0-9]*'
    find "./$top" -xdev "$@" \( -type f \( -name .moved -o -regex ".*/[.]partial[.]$digits" \
        -o -regex ".*/db-${digits}[.]log" -o -regex ".*/db-${digits}[.]log[.]$digits" \
        -o -name db.data -o -regex ".*/db[.]data[.]$digits" \
        -o -name db.redo -o -regex ".*/db[.]redo[.]$digits" \
        -o -name db.free -o -regex ".*/db[.]free[.]$digits" \
        -o -name '*.tmp' -o -regex ".*[.]tmp[.]$digits" \) \) "$action"
}

# Prints one word if the backup $1 is not as amqtop left it, or is in use.
obstacle_in() {
    if [ -n "$linked" ] || [ -L "$1" ] || [ -L "${1%/*}" ]; then
        echo linked
    elif grep -qF "/${1##*/}" /proc/self/mountinfo; then
        echo mounted
    elif [ -f "$1" ]; then
        return
    elif ! foreign=$(find_own_files "$1" -print ! -type d ! 2>/dev/null); then
        echo unreadable
    elif [ -n "$foreign" ]; then
        echo foreign
    elif [ "${store_links#*"${1##*/}"}" != "$store_links" ]; then
        echo referenced
    fi
}
