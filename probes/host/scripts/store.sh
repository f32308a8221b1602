# shellcheck shell=sh
# The small request to the store's mount. It reads `lock`, and never locks or changes it.
# Arguments: the broker's pid or "", the store's directory, "index" if no file lock is in use, and
# "modes" if this user's permissions are not the broker's.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

# Each write would travel in a packet of its own, and wake sshd and amqtop, so there is only one.
report=
say() {
    report="$report$1
"
}
trap 'printf %s "$report"' EXIT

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
        [ ! -d "$root${path%/*}/" ] || [ ! -x "$root${path%/*}/" ] || say no-folder
    fi
    [ ! -L "$root$path" ] || linked=yes
    path=${path%/*}
done
if [ ! -d "$store" ]; then
    nearest=${1:-$root/}
    say "nearest $(stat -L -c '%U:%G %a' "$nearest") ${nearest#"$root"}"
    exit
fi
say folder
[ -z "$linked" ] || real=$(readlink -f "$real")

filesystem=$(stat -f -c '%S %b %a %f %T' "$store")
say "filesystem ${filesystem% *}"
direct=
! is_network_type "${filesystem##* }" || direct=iflag=direct

# Says the word $1, and the 8 bytes of the lock in hex.
say_content() {
    if [ -z "$direct" ]; then
        say "$1 $(od -An -tx1 -N8 "$store/lock")"
    else
        say "$1 $(dd if="$store/lock" $direct bs=8 count=1 | od -An -tx1)"
    fi
}

say "$(STORE_PATH=$real/ awk '
{ point = $5; gsub(/\\040/, " ", point); sub(/\/?$/, "/", point) }
index(ENVIRON["STORE_PATH"], point) == 1 && length(point) >= longest {
    longest = length(point)
    for (i = 7; $i != "-" && i < NF; i++);
    split($3, number, ":")
    mount = sprintf("%02x:%02x ", number[1], number[2]) $(i + 1) " " $(i + 2) " " $6 "," $(i + 3) " " $5
}
END { if (longest) print "mount", mount }' "$mounts")"

[ -x "$store" ] || exit
[ -z "$direct" ] || revalidate "$store" "$store/.amqtop" "$store/lock"
if [ -e "$store/.amqtop/contested" ]; then
    say contested
elif [ ! -e "$store/.amqtop" ] || [ -x "$store/.amqtop" ]; then
    say uncontested
fi
if [ ! -d "$store/.amqtop" ] || [ -r "$store/.amqtop/." ]; then say marks; fi
# A heartbeat file is created before its procedure's marker file, so it is read after that.
for marker in "$store/.amqtop"/contested "$store/.amqtop"/hold.* "$store/.amqtop"/procedure.* \
    "$store/.amqtop"/repaired "$store/.amqtop"/rotation.* "$store/.amqtop"/beat.*; do
    text=
    IFS= read -r text <"$marker" || [ -e "$marker" ] || continue
    [ ${#text} -le 65536 ] || text=$(printf %.65536s "$text")
    say "mark ${marker##*/} $text"
done
read -r name </proc/sys/kernel/hostname && say "host $name"
owner='owner %u %U'

if [ "$identify_by" = index ]; then
    say "$(stat -L -c "$owner" "$store" "$store/lock")"
    for index in "$store/db.data" "$store"/*/db.data; do
        [ -r "$index" ] && say "index $(dd if="$index" $direct bs=4096 count=1 | cksum)" && break
    done
    # The other broker may use the lock, and then this is all that the two can compare.
    if [ -e "$store/lock" ]; then
        say_content unused-lock
    else
        say "unused-lock none"
    fi
elif [ -e "$store/lock" ]; then
    say "$(stat -L -c "$owner
lock %i %Y
lock-created %W" "$store/lock")"
    say_content content
    [ ! -w "$store/lock" ] || say writable
    say data
    [ -z "$modes" ] || say "$(ls -Lldn "$@" "$store/lock")"
else
    say "$(stat -L -c "$owner" "$store")"
    say no-lock
fi
