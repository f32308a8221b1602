# shellcheck shell=sh
# Who process $1 is, and how it was launched. Reads only /proc.

cd "/proc/$1" || exit
# A process started now gives the ticks of now; /proc/uptime may be a container's own.
echo "clock $(date +%s.%N) $(cut -d ' ' -f 22 /proc/self/stat)"
grep -E '^(Uid|Gid|Groups|NSpid|CapEff):' status
echo "account $(stat -c %U .)"
echo "namespace $(readlink /proc/self/ns/pid)"
printf 'cwd %s\n' "$(readlink cwd)"
sed -n 's|.*/\([^/]*[.]service\)$|unit \1|p' cgroup
echo data
cat cmdline
