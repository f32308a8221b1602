# shellcheck shell=sh
# Runs before the first call of each script in a shell. A process that is stuck on a hung mount may
# be impossible to kill, so each run of amqtop must not add another.
# Arguments: a checksum of the script's name and arguments, and then that name and those arguments.
#
# The process renames itself after the checksum and the ids of the mounts that its arguments are on,
# so a remount gives a new name. If a process of that name has already run for over two seconds,
# this script exits with status 111, and amqtop tries again.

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
