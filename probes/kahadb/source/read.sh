# shellcheck shell=sh
# Prints a range of a file, and then one letter: d (done), m (missing), f (forbidden) or e (error).
# Arguments: the broker's pid or "", the file, the offset and the length.

. probes/host/scripts/prelude.sh
. probes/host/scripts/uncached.sh

set_root "$1" "$2"

flags=skip_bytes,count_bytes,fullblock
! is_on_network "$root$2" || flags=$flags,direct

if dd if="$root$2" bs=262144 iflag=$flags skip="$3" count="$4"; then
    printf d
elif [ ! -x "$root${2%/*}/" ] && [ -e "$root${2%/*}" ]; then
    printf f
elif [ ! -e "$root$2" ]; then
    printf m
elif [ ! -r "$root$2" ]; then
    printf f
else
    printf e
fi
