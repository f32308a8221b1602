# shellcheck shell=sh
# The kernel's errors, and the fatal errors on a broker's standard output.
# Arguments: the broker's pid, its log, its systemd unit, the file of its output, the kernel's
# errors as one ERE a line, and the seconds that journalctl may take. The first four may be "".

. probes/host/scripts/prelude.sh

export PATTERNS="$5"
seconds=$6

journal() {
    timeout "$seconds" journalctl -q --no-pager -o short-unix "$@"
    [ $? != 124 ] || printf '\ncut-short\n'
}

# For each pattern, prints the first line of each minute, and at most the last 100 of those.
kernel_errors() {
    awk -v boot="$1" '
BEGIN { patterns = split(ENVIRON["PATTERNS"], pattern, "\n") }
$0 == "cut-short" { cut = 1; print }
match($0, /^[0-9]+[.][0-9]+ [^ ]+ kernel: /) { time = $1 }
!RSTART && match($0, /^\[ *[0-9]+[.][0-9]+\] /) { time = boot + substr($0, 2, RLENGTH - 3) }
RSTART {
    readable = 1
    text = substr($0, RLENGTH + 1, 600)
    for (i = 1; i <= patterns && text !~ pattern[i]; i++) continue
    if (i > patterns || (text !~ /Killed process/ && minute[i] == int(time / 60))) next
    minute[i] = int(time / 60)
    kept[i, count[i]++ % 100] = sprintf("kernel %.3f %s", time, text)
}
END { for (key in kept) print kept[key]; exit cut || !readable }'
}

boot=$(awk '$1 == "btime" { print $2 }' /proc/stat)
if journal --lines=3000 _TRANSPORT=kernel | kernel_errors "$boot"; then
    echo kernel-read
elif ring=$(dmesg); then
    printf '%s\n' "$ring" | kernel_errors "$boot"
    echo kernel-read
fi

# What the JVM and the launcher print goes to no log. This prints everything from their first error
# on.
fatal_output() {
    tr -d '\000' | sed -nE '/ERROR: |Exception in thread |Error occurred d|Terminating due /,$p' |
        awk '!/(\t|    )at / { print "said", substr($0, 1, 1000) }'
}

[ -z "$3" ] || journal --all --lines=300 "--unit=$3" | fatal_output
set_root "$1"
for file in "$(readlink "/proc/$1/fd/2")" "$4" "${2%/*}/activemq.out" "${2%/*}/wrapper.log" \
    "${2%/*/*}/karaf.out"; do
    if [ ! -f "$root$file" ] || [ ! -r "$root$file" ]; then continue; fi
    printf 'output %s %s\n' "$(stat -L -c %Y "$root$file")" "$file"
    tail -c 65536 "$root$file" | fatal_output
    break
done
