# shellcheck shell=sh
# Comes before the first run of each script in a shell, so that a hung mount does not collect one
# stuck process for each time that amqtop is run. Such a process may be impossible to kill.
# Arguments: a checksum of the script's name and arguments, and then those arguments.
#
# The process takes a name made of that checksum and of the mounts that its arguments lie on, which
# changes if one is mounted anew. If an earlier process of that name has run for over two seconds,
# this one ends with status 111 instead of joining it, and amqtop asks again.

amqtop_name=$(awk -v count=$# 'BEGIN {
    key = ARGV[1]
    while ((getline <"/proc/self/mountinfo") > 0) {
        point = $5; gsub(/\\040/, " ", point); sub(/\/?$/, "/", point)
        for (i = 2; i <= count; i++) if (index(ARGV[i] "/", point) == 1) { key += $1; break }
    }
    name = sprintf("amqtop-%08x", key % 2147483647)
    getline <"/proc/self/stat"
    now = $22
    for (i = count + 1; i < ARGC; i++) {
        process = ARGV[i]
        if ((getline title <(process "/comm")) > 0 && title == name &&
            (getline <(process "/stat")) > 0 && $3 != "Z" && now - $22 > 200) name = "stuck"
        close(process "/comm"); close(process "/stat")
    }
    print name
}' "$@" /proc/[0-9]*)
if [ "$amqtop_name" = stuck ]; then
    sleep 1
    exit 111
fi
printf %s "$amqtop_name" >/proc/self/comm
