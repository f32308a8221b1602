# shellcheck shell=sh
# The small request to the store's mount. It reads `lock`, and never locks or changes it.
# Arguments: the broker's pid or "", the store's directory, "index" if no file lock is in use, and
# "modes" if this user's permissions are not the broker's.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

set_root "$1"
store=$root$2

# Collects every directory on the way to the lock, since the broker's user must be able to enter
# each.
mounts=/proc/${1:-self}/mountinfo real=$2 path=$2 identify_by=$3 modes=$4
set --
while [ -n "$path" ]; do
    if [ -d "$root$path" ]; then
        set -- "$@" "$root$path"
    else
        # The directory is missing, or below one that this user may not enter.
        [ ! -d "$root${path%/*}/" ] || [ ! -x "$root${path%/*}/" ] || echo no-folder
    fi
    [ ! -L "$root$path" ] || linked=yes
    path=${path%/*}
done
if [ ! -d "$store" ]; then
    nearest=${1:-$root/}
    echo "nearest $(stat -L -c '%U:%G %a' "$nearest") ${nearest#"$root"}"
    exit
fi
echo folder
[ -z "$linked" ] || real=$(readlink -f "$real")

filesystem=$(stat -f -c '%S %b %a %f %T' "$store")
echo "filesystem ${filesystem% *}"
direct=
! is_network_type "${filesystem##* }" || direct=iflag=direct

# Prints the first $2 bytes of the file $1.
start_of() {
    dd if="$1" $direct bs="$2" count=1
}

STORE_PATH=$real/ awk '
{ point = $5; gsub(/\\040/, " ", point); sub(/\/?$/, "/", point) }
index(ENVIRON["STORE_PATH"], point) == 1 && length(point) >= longest {
    longest = length(point)
    for (i = 7; $i != "-" && i < NF; i++);
    split($3, number, ":")
    mount = sprintf("%02x:%02x ", number[1], number[2]) $(i + 1) " " $(i + 2) " " $6 "," $(i + 3) " " $5
}
END { if (longest) print "mount", mount }' "$mounts"

[ -x "$store" ] || exit
[ -z "$direct" ] || revalidate "$store" "$store/.amqtop" "$store/lock"
if [ -e "$store/.amqtop/contested" ]; then
    echo contested
elif [ ! -e "$store/.amqtop" ] || [ -x "$store/.amqtop" ]; then
    echo uncontested
fi
if [ ! -d "$store/.amqtop" ] || [ -r "$store/.amqtop/." ]; then echo marks; fi
# A heartbeat file is created before its procedure's marker file, so it is read after that.
for marker in "$store/.amqtop"/contested "$store/.amqtop"/hold.* "$store/.amqtop"/procedure.* \
    "$store/.amqtop"/repaired "$store/.amqtop"/rotation.* "$store/.amqtop"/beat.*; do
    text=
    IFS= read -r text <"$marker" || [ -e "$marker" ] || continue
    printf 'mark %s %.65536s\n' "${marker##*/}" "$text"
done
read -r name </proc/sys/kernel/hostname && printf 'host %s\n' "$name"
owner='owner %u %U'

if [ "$identify_by" = index ]; then
    stat -L -c "$owner" "$store" "$store/lock"
    for index in "$store/db.data" "$store"/*/db.data; do
        [ -r "$index" ] && echo "index $(start_of "$index" 4096 | cksum)" && break
    done
    # The other broker may use the lock, and then this is all that the two can compare.
    if [ -e "$store/lock" ]; then
        echo "unused-lock $(start_of "$store/lock" 8 | od -An -tx1)"
    else
        echo unused-lock none
    fi
elif [ -e "$store/lock" ]; then
    stat -L -c "$owner
lock %i %Y
lock-created %W" "$store/lock"
    printf 'content '
    start_of "$store/lock" 8 | od -An -tx1
    echo
    [ ! -w "$store/lock" ] || echo writable
    echo data
    [ -z "$modes" ] || ls -Lldn "$@" "$store/lock"
else
    stat -L -c "$owner" "$store"
    echo no-lock
fi
