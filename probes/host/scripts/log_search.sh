# shellcheck shell=sh
# A sample of each file or journald unit that may be a broker's log.
# Arguments: the broker's pid or "", where its log would usually be or "", its systemd unit or "",
# the words of its messages (see log_lines.h), its start in seconds since 1970 or "", and the time
# limit for one candidate in seconds.

. probes/host/scripts/prelude.sh

pid=$1 usual=$2 unit=$3 seconds=$6
set_root "$pid"

# The usual case costs one stat. A file may be on a mount that hangs, and the poll must not.
facts=$(timeout -s KILL "$seconds" stat -L -c '%Y %s' "$root$usual")
if [ -n "$usual" ] && [ "${facts% *}" -gt "${5:-0}" ] && [ "${facts#* }" -gt 0 ]; then
    printf 'candidate %s %s\n' "$facts" "$usual"
    exit
fi

WORDS=$(printf '%s\n' "$4" | cut -c 2-)
export WORDS

# Prints a file's first lines, and the last that have some of the words.
print_candidate() {
    # shellcheck disable=SC2016
    timeout -s KILL "$seconds" sh -c '
        [ -f "$1" ] && [ -r "$1" ] || exit
        printf "candidate %s %s\n" "$(stat -L -c "%.3Y %s" "$1")" "$2"
        for older in "$1"[.-]*; do [ ! -s "$older" ] || echo "has rotated"; done
        {
            head -c 16384 "$1" | head -n 5 && echo
            tail -c 262144 "$1" | grep -a -F -e "$WORDS" | tail -n 12
        } | tr -d "\000" | sed "s/^/line /"' sh "$root$1" "$1"
}

# The store's files are never opened, least of all `lock`.
# shellcheck disable=SC2012
{
    [ -z "$pid" ] || ls -ln "/proc/$pid/fd" | sed -n 's|^l.w.* [0-9][0-9]* -> /|/|p'
    [ -z "$usual" ] || printf '%s\n' "$usual" "${usual%/*}/wrapper.log"
} | grep -vE -e '^/(dev|proc|sys)/|[.]jar$| [(]deleted[)]$' \
    -e '/(lock|(db|tmpDB|scheduleDB)[.][a-z]+|db-[0-9]+[.]log|[.]nfs[^/]*|[.]fuse_[^/]*)$' |
    awk '!seen[$0]++ && ++count <= 12' | while read -r file; do print_candidate "$file"; done

# A broker that was started by hand is in the unit of sshd or cron, but its output is not a socket.
case $(readlink "/proc/$pid/fd/1") in
socket:*) unit=$(sed -n 's|.*/\([^/]*[.]service\)$|\1|p' "/proc/$pid/cgroup" | head -n 1) journal=1 ;;
esac
if [ -n "$unit" ]; then
    lines=$(timeout "$seconds" journalctl -q --no-pager --all -o short-unix -u "$unit" -n 300)
    last=$(printf '%s\n' "$lines" | grep '^[0-9]' | tail -n 1)
    printf 'candidate %s 1 journald:%s\n' "${last%% *}0" "$unit"
    [ -z "$journal" ] || echo "has output"
    printf '%s\n' "$lines" | grep -a -F -e "$WORDS" | tail -n 12 | sed 's/^/line /'
fi
