# shellcheck shell=sh
# Broker processes, with their open files, locks and ports. Reads only /proc, so a hung mount cannot
# stop it.
# Arguments: a path on the store's filesystem or "", the broker's pid or "", the stamps of sockets
# whose ports are known, then the pids already known to be brokers.

store_path=$1 own=${2:-self} stamps=$3
shift 3

read -r boot </proc/sys/kernel/random/boot_id
printf 'boot %s\nuser %s\nclock ' "$boot" "$LOGNAME"
date +%s.%N

# The brackets keep the pattern from matching the grep of another amqtop.
found=$(grep -slE -e '-D(activemq|karaf)[.](base|home|conf)=|activemq(-run)?[.]jar' \
    -e 'activemq[.]console[.]Main|artemis[.]boot[.]Artemis|-Dartemis[.]instance=' \
    /proc/[0-9]*/cmdline)
# A process that is being killed has lost its command line, but may still hold the lock.
pids=" $* "
for path in $found; do
    path=${path%/*}
    case $pids in *" ${path##*/} "*) ;; *) pids="$pids${path##*/} " ;; esac
done

for pid in $pids; do
    read -r stat <"/proc/$pid/stat" || continue
    printf 'process %s\n' "$stat"
    ls -ln "/proc/$pid/fd"
done | STORE_PATH=$store_path OWN=/proc/$own STAMPS=" $stamps " awk '
function decimal(hex,    i, n) {
    for (i = 1; i <= length(hex); i++) n = n * 16 + index("0123456789ABCDEF", substr(hex, i, 1)) - 1
    return n
}
function sockets(file,    line, field, port) {
    while ((getline line <file) > 0) {
        split(line, field, " ")
        port = substr(field[2], length(field[2]) - 3)
        if (field[4] == "0A") listener[field[10]] = port " " field[8]
        else if (field[4] == "01") clients[port]++
    }
    close(file)
}
# A mount that was detached while in use is in no table of mounts. An open file names its mount; a
# lock, which any user can see, names only its device.
function check_mounts(    file, line, field, number, mounts, rooted, mount) {
    if (!visible && pid in locked) mount = locked[pid]
    file = "/proc/" pid "/fdinfo/" store_fd
    if (store_fd != "")
        while ((getline line <file) > 0) if (sub(/^mnt_id:[ \t]*/, "", line)) mount = line
    close(file)
    store_fd = ""
    if (mount == "") return
    close(file = "/proc/" pid "/mountinfo") # find_mount may have read it to its end
    while ((getline line <file) > 0) {
        split(line, field, " "); split(field[3], number, ":")
        mounts[field[1]]; mounts[sprintf("%02x:%02x", number[1], number[2])]
        if (field[5] == "/") rooted = 1
    }
    close(file)
    if (rooted && !(mount in mounts)) print "unmounted", mount
}
# The kernel takes milliseconds for each table of sockets, however short it is. Socket inodes only
# increase, so their count and sum show whether a process has opened or closed any.
function finish(    inode, part, count, sum, stamp) {
    if (!pid) return
    check_mounts()
    for (inode in held) { count++; sum += inode }
    stamp = sprintf("%d:%d:%.0f", pid, count, sum)
    if (visible) print "sockets", stamp
    if (visible && index(ENVIRON["STAMPS"], " " stamp " ")) print "listeners unchanged"
    else { sockets("/proc/" pid "/net/tcp"); sockets("/proc/" pid "/net/tcp6") }
    for (inode in listener) {
        split(listener[inode], part, " ")
        print "listener", decimal(part[1]), part[2], (inode in held), clients[part[1]] + 0
    }
    visible = 0
    split("", listener); split("", clients); split("", held)
}
function find_mount(file,    point, longest, i) {
    while ((getline <file) > 0) {
        point = $5; gsub(/\\040/, " ", point); sub(/\/?$/, "/", point)
        if (index(ENVIRON["STORE_PATH"] "/", point) != 1 || length(point) < longest) continue
        longest = length(point)
        for (i = 7; $i != "-" && i < NF; i++);
        device = $3; type = $(i + 1); source = $(i + 2)
        store_mount = type " " source " " $6 "," $(i + 3) " " $5
    }
    return longest
}
function nfs_counters(file,    inside, found) {
    while ((getline <file) > 0)
        if ($1 == "device") {
            inside = !found && $2 == source
            if (inside) { found = 1; print "nfs", source }
        } else if (inside && $1 ~ /^(READ|WRITE|COMMIT):$/) print "nfs-op", $0
    return found
}
function store_counters() {
    if (!find_mount(ENVIRON["OWN"] "/mountinfo") && !find_mount("/proc/self/mountinfo")) return
    print "mount", store_mount
    if (type ~ /^nfs/)
        return nfs_counters(ENVIRON["OWN"] "/mountstats") || nfs_counters("/proc/self/mountstats")
    while ((getline <"/proc/diskstats") > 0)
        if ($1 ":" $2 == device || "/dev/" $3 == source) print "disk", $0
}
BEGIN {
    if (ENVIRON["STORE_PATH"] != "") store_counters()
    while ((getline <"/proc/self/status") > 0) if ($1 == "Uid:") print "uid", $3
    while ((getline <"/proc/self/mounts") > 0) if ($2 == "/proc") options = $4
    if (options ~ /hidepid=[^0o]/) print "hidepid"
    while ((getline <"/proc/locks") > 0) {
        if ($2 != "POSIX" || $4 != "WRITE") continue
        print "lock", $5, $6, $8
        if ($8 != "EOF" && sub(/:[0-9]+$/, "", $6)) locked[$5] = $6
    }
}
$1 == "process" {
    finish()
    print
    pid = $2
}
# The exit code of ls would not do: it also fails if a file is closed while it lists them.
/ -> / && $1 != "process" && !visible++ { print "files visible" }
$NF ~ /^socket:/ { held[substr($NF, 9, length($NF) - 9)]; next }
/ -> \/(.*\/)?db-[0-9]+[.]log$/ && !/\/(tmp_storage|scheduler)\// {
    store_fd = substr($0, 1, index($0, " -> ") - 1); sub(/.* /, "", store_fd)
}
/ -> \// && !/[.]jar$/ { print "file", substr($0, index($0, " -> ") + 4) }
END { finish(); print "end" }'

# Under hidepid, root and one group still see everyone.
# shellcheck disable=SC3067
if [ -r /proc/1/stat ] && [ ! -O /proc/1 ]; then echo sees-others; fi
