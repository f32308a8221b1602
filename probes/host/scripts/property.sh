# shellcheck shell=sh
# The value of one placeholder, so that the passwords beside it stay on the host.
# Arguments: the broker's pid or "", the name, Karaf's etc directory or "", then properties files.

. probes/host/scripts/prelude.sh

set_root "$1"
pid=$1 name=$2 etc=$3
shift 3

# The last definition wins.
{
    [ -z "$pid" ] || tr '\0' '\n' <"/proc/$pid/environ"
    [ -z "$etc" ] || for file in "$root$etc/custom.properties" "$root$etc/system.properties" \
        "$root$etc"/io.fabric8.mq*.cfg "$root$etc"/*activemq*.cfg; do cat "$file" && echo; done
    for file; do cat "$root$file" && echo; done
} | NAME=$name awk '
{ sub(/^[ \t]+/, ""); sub(/[ \t\r]+$/, "") }
match($0, /[ \t]*[=:][ \t]*/) && substr($0, 1, RSTART - 1) == ENVIRON["NAME"] {
    answer = "data\n" substr($0, RSTART + RLENGTH)
}
END { printf "%s", answer }'
