# shellcheck shell=sh
# Who process $1 is, and how it was launched. Reads only /proc and systemd's own files.

cd "/proc/$1" || exit
# The start time of a new process is the present in ticks. /proc/uptime may be a container's own.
echo "clock $(date +%s.%N) $(cut -d ' ' -f 22 /proc/self/stat)"
grep -E '^(Uid|Gid|Groups|NSpid|CapEff):' status
echo "account $(stat -c %U .)"
echo "namespace $(readlink /proc/self/ns/pid)"
printf 'cwd %s\n' "$(readlink cwd)"

# A broker that was started by hand is in the unit of sshd or cron, which will not start it again.
# The broker's own unit mentions ActiveMQ, or has the JVM or a script above it as its main process.
is_own_unit() {
    case $unit in rc-local.service | rc.local.service) return 1 ;; esac
    [ ! -e "/run/systemd/transient/$unit" ] || return
    names='activemq|karaf|a-?mq'
    { echo "$unit" && grep -shE '^(Exec|Environment|WorkingDirectory)' \
        "/etc/systemd/system/$unit" "/etc/systemd/system/${unit%%@*}@.service" \
        "/usr/lib/systemd/system/$unit" "/lib/systemd/system/$unit"; } | grep -qiE "$names" && return
    grep -qsiE "$names" "/etc/init.d/${unit%.service}" && return
    [ -d /run/systemd/system ] || return
    main=$(timeout 2 systemctl show -p MainPID -- "$unit") pid=$1
    until [ "$main" = "MainPID=$pid" ]; do
        pid=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$pid/status")
        read -r program <"/proc/$pid/comm" || return
        case $program in sh | bash | dash | su | runuser | sudo | *wrapper* | *.sh) ;; *) return 1 ;; esac
    done
}

# A user's own systemd has units too, but a plain `systemctl` does not control them.
unit=$(sed -nE '/user@[0-9]+[.]service/d; s|.*[.]slice/([^/]*[.]service)$|\1|p' cgroup | tail -n 1)
if [ -n "$unit" ] && is_own_unit "$1"; then printf 'unit %s\n' "$unit"; fi
echo data
cat cmdline
