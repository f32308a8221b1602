# shellcheck shell=sh
# A broker's activemq.xml, and the path of its log.
# Arguments: the broker's pid or "", its base, the base that the config names or "", its data
# directory, then the paths at which activemq.xml may be.

. probes/host/scripts/prelude.sh

set_root "$1"
base=$2 wanted=$3 data=$4
shift 4

# shellcheck disable=SC3013
if [ "$root$base" -ef "$root$wanted" ]; then echo chosen; fi

if [ -d /run/systemd/system ]; then echo systemd; fi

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
