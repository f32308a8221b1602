# shellcheck shell=sh
# How much process $1 has read and computed, and where it is in the store's files. Reads only /proc.

cd "/proc/$1" || exit
read -r uptime _ </proc/uptime
read -r figures <stat
echo "uptime $uptime"
echo "stat ${figures##*) }"
# shellcheck disable=SC2012
ls -ln fd | awk '
BEGIN { while ((getline <"io") > 0) if ($1 == "rchar:") print "read", $2 }
/ -> \/.*\/db(-[0-9]+[.]log|[.]data)$/ {
    arrow = index($0, " -> ")
    path = substr($0, arrow + 4)
    $0 = substr($0, 1, arrow)
    fd = $NF
    # If the file has been closed since the listing, its name still gives the rough position.
    print "open", fd, ((getline <("fdinfo/" fd)) > 0 ? $2 : 0), path
    close("fdinfo/" fd)
}'
