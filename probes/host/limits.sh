# shellcheck shell=sh
# A broker's version, the memory that it may use, and the time that it is given to stop; and
# whether its reads can be counted.
# Arguments: its pid or "", its base, its home, its systemd unit or "".

root=/proc/$1/root
[ -n "$1" ] && [ -d "$root/" ] || root=
pid=$1 base=$root$2 home=$root${3:-$2} unit=$4

# Debian's jar has no version in its name, but a link beside it has.
plain=$(readlink -f "$home/lib/activemq-broker.jar")
for jar in "$home"/lib/activemq-broker-[0-9]*.jar "$home"/lib/activemq-core-[0-9]*.jar \
    "$root${plain%.jar}"-[0-9]*.jar "$base"/system/org/apache/activemq/activemq-osgi/*/*.jar; do
    name=${jar##*/activemq-}
    name=${name%.jar}
    [ -f "$jar" ] && printf 'version %s\n' "${name#*-}"
done

if [ -n "$pid" ]; then
    if read -r _ <"/proc/$pid/io"; then
        echo io-readable
    elif [ -e "/proc/$pid/io" ]; then
        echo io-closed
    fi
    awk '$1 == "MemTotal:" { printf "memory %.0f /proc/meminfo\n", $2 * 1024 }' /proc/meminfo
    while IFS=: read -r _ controllers group; do
        case ,$controllers, in
        ,,) top=/sys/fs/cgroup file=memory.max ;;
        *,memory,*) top=/sys/fs/cgroup/memory file=memory.limit_in_bytes ;;
        *) continue ;;
        esac
        group=${group%/}/
        while [ -n "$group" ]; do
            group=${group%/*}
            read -r bytes <"$top$group/$file" && printf 'memory %s %s\n' "$bytes" "$top$group/$file"
        done
    done <"/proc/$pid/cgroup"
fi

unit_text() {
    for folder in /etc/systemd/system /run/systemd/generator.late /lib/systemd/system \
        /usr/lib/systemd/system; do
        cat "$folder/$unit" || cat "$folder/${unit%%@*}@.service" || continue
        break
    done
    for file in "/etc/systemd/system/$unit.d"/*.conf; do echo && cat "$file"; done
}

if [ -n "$unit" ]; then
    span=$(unit_text | sed -nE 's/^[[:space:]]*Timeout(Stop)?Sec[[:space:]]*=//p' | tail -n 1)
    printf 'stop TimeoutStopSec %s %s\n' "$(printf %s "${span:-90s}" | tr -d ' \t\r')" "$unit"
fi

# The value that the variable $1 has after the files that follow. One that is given only if the
# variable is unset, as in the stock bin/env, does not replace an earlier one.
assigned() {
    name=$1
    shift
    grep -sH "$name" "$@" </dev/null | NAME=$name ROOT=$root awk '
    { file = substr($0, 1, index($0, ":") - 1); $0 = substr($0, length(file) + 2) }
    /^[ \t]*#/ { next }
    /-z / { if_unset = 1 }
    match($0, ENVIRON["NAME"] ":?[-=][\"\047]?[0-9]+") {
        if (!(if_unset || /:[-=][0-9]/) || !place) {
            value = substr($0, RSTART, RLENGTH)
            sub(/.*[^0-9]/, "", value)
            place = substr(file, index(file, ENVIRON["ROOT"] "/") == 1 ? length(ENVIRON["ROOT"]) + 1 : 1)
        }
        if_unset = 0
    }
    END { if (place) print "stop", ENVIRON["NAME"], value, place }'
}

if [ "$3" = /usr/share/activemq ]; then
    assigned DIETIME "$root/etc/init.d/activemq" "$root/etc/default/activemq"
else
    # bin/activemq reads only the first of these.
    for env in "$root/etc/default/activemq" "$home/bin/env" "$home/bin/setenv"; do
        [ -f "$env" ] && break
    done
    assigned ACTIVEMQ_KILL_MAXSECONDS "/etc/systemd/system/$unit" \
        "/etc/systemd/system/$unit.d"/*.conf "$env" "$home/bin/activemq"
fi
