# shellcheck shell=sh
# The threads of process $1 that take and renew its lock, and its connections to the TCP ports in
# $2, which may be "". Reads only /proc and the kernel's table of sockets.

cd "/proc/$1" || exit
read -r uptime _ </proc/uptime
echo "uptime $uptime"

filter=
for port in $2; do filter="$filter${filter:+ or }dport = :$port"; done
{
    grep -H '' comm task/*/comm
    if [ -n "$2" ]; then
        ls -ln fd
        PATH=$PATH:/usr/sbin:/sbin ss -tine "( $filter )"
    fi
} | PID=$1 PORTS=" $2 " awk '
function decimal(hex,    i, n) {
    for (i = 1; i <= length(hex); i++) n = n * 16 + index("0123456789ABCDEF", substr(hex, i, 1)) - 1
    return n + 0
}
function status(file, key,    line, field, value) {
    while ((getline line <file) > 0) if (split(line, field) > 1 && field[1] == key) value = field[2]
    close(file)
    return value
}
function wakeups(tid) { return status("task/" tid "/status", "voluntary_ctxt_switches:") }
function figure(name) {
    return match($0, "[ \t]" name ":[0-9]+") ? substr($0, RSTART + length(name) + 2) + 0 : 0
}
# If the open files of the process are hidden, all the sockets of its user count.
function connections(file,    line, field, remote) {
    while ((getline line <file) > 0) {
        split(line, field, " ")
        split(field[3], remote, ":")
        if (index(ENVIRON["PORTS"], " " decimal(remote[2]) " ") && field[10] != 0 &&
            (visible ? field[10] in held : field[8] == uid))
            print "connection", field[4], remote[1], decimal(remote[2]), decimal(field[7]),
                times[field[10]]
    }
}
/^comm:/ { program = substr($0, 6); next }
/^task\/[0-9]+\/comm:/ {
    tid = substr($0, 6) + 0
    name = substr($0, index($0, ":") + 1)
    # The kernel keeps 15 characters of a name. Under startAsync, the broker is started by a thread
    # of its own. Otherwise a thread of the service wrapper or of Karaf starts it, or else the main
    # thread, which has no name and is the first that the JVM launcher created.
    order = (tid - ENVIRON["PID"] + 4194304) % 4194304
    if (name == "ActiveMQ Lock K") print "keep-alive", wakeups(tid)
    if (name == "Persistence Ada") order = -2
    else if (name ~ /^(WrapperSimpleAp|WrapperStartSto|CM Configuratio)$/) order = -1
    else if (name != program || !order) next
    if (!starter || order < first) { starter = tid; first = order }
    next
}
/ -> / {
    visible = 1
    if ($NF ~ /^socket:/) held[substr($NF, 9, length($NF) - 9)]
    next
}
match($0, / ino:[0-9]+/) { inode = substr($0, RSTART + 5, RLENGTH - 5) }
# ss leaves out a figure that is 0. A kernel that has bytes_acked has the other three.
/[ \t]bytes_acked:/ {
    times[inode] = sprintf("%.0f %.0f %d", figure("lastsnd"), figure("lastrcv"),
        figure("bytes_received") > 0)
}
END {
    if (starter && (getline <("task/" starter "/stat")) > 0) {
        sub(/.*[)] /, "")
        print "starter", starter, $1, wakeups(starter), $12 + $13
    }
    if (ENVIRON["PORTS"] ~ /[0-9]/) {
        uid = status("status", "Uid:")
        connections("net/tcp")
        connections("net/tcp6")
    }
    print "end"
}'
