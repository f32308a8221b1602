# shellcheck shell=sh
# Who process $1 is, and how it was launched. Reads only /proc.

cd "/proc/$1" || exit
read -r uptime _ </proc/uptime
echo "clock $(date +%s.%N) $uptime"
grep -E '^(Uid|Gid|Groups|NSpid|CapEff):' status
echo "account $(stat -c %U .)"
echo "namespace $(readlink /proc/self/ns/pid)"
printf 'cwd %s\n' "$(readlink cwd)"
sed -n 's|.*/\([^/]*[.]service\)$|unit \1|p' cgroup
echo data
cat cmdline
