# shellcheck shell=sh
# A broker's activemq.xml, its log and how it is started.
# Arguments: its pid or "", its base, its home, the base that the config names or "", its systemd
# unit or "", its data folder, then the paths at which activemq.xml may be.

root=/proc/$1/root
[ -n "$1" ] && [ -d "$root/" ] || root=
base=$2 home=$3 wanted=$4 unit=$5 data=$6
shift 6

# shellcheck disable=SC3013
if [ "$root$base" -ef "$root$wanted" ]; then echo chosen; fi

# A broker that was started by hand sits in the unit of sshd or cron, which will not start it.
for folder in /etc/systemd/system /run/systemd/generator.late /lib/systemd/system \
    /usr/lib/systemd/system; do
    [ -n "$unit" ] && grep -sqiE 'activemq|karaf|a-?mq' "$folder/$unit" \
        "$folder/${unit%%@*}@.service" && echo unit
done
for script in "$base/bin/${base##*/}" "$base/bin/activemq" "$base/bin/start" "$home/bin/activemq"; do
    [ -f "$root$script" ] && printf 'script %s\n' "$script" && break
done
for log in "$data/activemq.log" "$data/log/amq.log" "$data/log/fuse.log" "$data/log/karaf.log" \
    "$data/wrapper.log"; do
    [ -f "$root$log" ] && printf 'log %s\n' "$log" && break
done

for path; do
    if [ -f "$root$path" ]; then
        printf 'found %s\n' "$path"
        stat -L -c 'edited %Y' "$root$path"
        [ -r "$root$path" ] && echo data && cat "$root$path"
        break
    fi
done
