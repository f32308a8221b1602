# shellcheck shell=sh
# A broker's version, the memory that it may use, and whether its reads can be counted.
# Arguments: its pid or "", its base, its home.

. probes/host/scripts/prelude.sh

set_root "$1"
pid=$1 base=$root$2 home=$root${3:-$2}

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
