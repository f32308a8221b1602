# shellcheck shell=sh
# What started a broker, and the time that it is given to stop. Runs and sources none of its files.
# Arguments: its pid or "", its base, home, data directory and activemq.xml, and its user. Then what
# is known already: the launcher's kind and name, the wrapper's configuration, and the time of the
# last start that amqtop saw, in seconds since 1970.

. probes/host/scripts/prelude.sh

set_root "$1"
pid=$1 base=$2 home=${3:-$2} data=$4 config=$5 account=$6 kind=$7 name=$8 wrapper_conf=$9
seen_at=${10}
script_pid=$pid # the process that has the environment of the script

parent_of() {
    sed -n 's/^PPid:[[:space:]]*//p' "/proc/$1/status"
}

# One word a line, with a newline inside a word as \001.
words_of() {
    tr '\n\0' '\001\n' <"/proc/$1/$2"
}

# Part 1: the launcher.

find_running_wrapper() {
    grep -qs -e '-Dwrapper[.]key=' "/proc/$pid/cmdline" || return
    script_pid=$(parent_of "$pid")
    wrapper_conf=$(words_of "$script_pid" cmdline | sed 1d | grep -v -m 1 -e '^-' -e =)
    case $wrapper_conf in /*) ;; *) wrapper_conf=$(readlink "/proc/$script_pid/cwd")/$wrapper_conf ;; esac
    [ "$kind" = unit ] || kind=wrapper
}

# For a broker that is down. The service wrapper logs the end of its JVM, so wrapper.log is the
# newer log if the wrapper ran it last. Only bin/activemq writes activemq.pid.
# shellcheck disable=SC3013
infer_last_launcher() {
    logged_at=$(stat -c %Y "$data/wrapper.log") && [ "$logged_at" -ge "$seen_at" ] || return
    if [ "$data/activemq.pid" -nt "$data/wrapper.log" ]; then
        [ "$kind" != wrapper ] || kind=unknown wrapper_conf=
    elif ! [ "$data/activemq.log" -nt "$data/wrapper.log" ]; then
        kind=wrapper
        echo "used $logged_at"
        for conf in "$wrapper_conf" "$base/bin/linux-x86-64/wrapper.conf" "$base/conf/wrapper.conf"; do
            [ -f "$conf" ] && wrapper_conf=$conf && break
        done
    elif [ "$kind" = unknown ]; then
        echo wrapper-or-script
    fi
}

# Finds the only script, beside the wrapper's configuration or in the bin/ next to it, that names
# that configuration.
find_wrapper_script() {
    directory=${wrapper_conf%/*}
    name=$(grep -sH '^[^#]*WRAPPER_CONF=' "$directory"/* "${directory%/*}/bin"/* |
        grep -F "${wrapper_conf##*/}" | cut -d : -f 1 | sort -u)
    [ -f "$name" ] || name=
}

# If several brokers share a home, its script starts the default one unless ACTIVEMQ_BASE is set.
find_script() {
    own=$base/bin/${base##*/}
    [ ! -d "$root$base/etc" ] || own=$base/bin/start # Karaf's bin/karaf runs in the foreground
    for name in "$own" "$base/bin/activemq" "$base/bin/start"; do
        [ -f "$root$name" ] && kind=script && return
    done
    name=$home/bin/activemq
    [ -f "$root$name" ] && words_of "$pid" environ | grep -q '^ACTIVEMQ_BASE=' && return
    name=
    [ "$kind" = unknown ] || kind=java
}

is_debians_instance() {
    case $config in /etc/activemq/instances-enabled/*) ;; *) return 1 ;; esac
    [ "$home" = /usr/share/activemq ] && [ -f "$root/etc/init.d/activemq" ] &&
        { [ -z "$root" ] || words_of "$pid" environ | grep -q '^INSTANCE='; }
}

is_exported_by_its_scripts() {
    (cd "$root/" && grep -qsE "^[^#]*(export.*[[:space:]]$1([=[:space:];]|\$)|set -a)" "./$name" \
        "./$base/bin/env" "./$base/bin/setenv" "./$base/bin/inc" "./$base/bin/karaf" \
        "./$home/bin/env" "./$home/bin/setenv" etc/default/activemq etc/sysconfig/activemq)
}

# The variables that the caller of the start script had set. A value is printed only if it can be
# set again as it is, and is unlikely to be a secret. bin/activemq adds to ACTIVEMQ_OPTS, so that
# variable no longer has the caller's value.
list_variables() {
    placeholders=" $(grep -oE '[$][{][A-Za-z_0-9]+' "$root$config" | cut -c 3- | tr '\n' ' ')"
    words_of "$script_pid" environ | while IFS= read -r variable; do
        case ${variable%%=*} in
        HOME | USER | LOGNAME | *[!A-Za-z0-9_]*) continue ;;
        ACTIVEMQ_HOME | ACTIVEMQ_BASE | ACTIVEMQ_CONF | ACTIVEMQ_CONFIG_DIR | ACTIVEMQ_DATA | \
            ACTIVEMQ_DATA_DIR | ACTIVEMQ_TMP | ACTIVEMQ_PIDFILE | ACTIVEMQ_OUT | ACTIVEMQ_USER | \
            ACTIVEMQ_*CLASSPATH | ACTIVEMQ_OPTS_MEMORY | ACTIVEMQ_*_OPTS | ACTIVEMQ_SUNJMX_START | \
            ACTIVEMQ_KILL_MAXSECONDS | KARAF_BASE | KARAF_DATA | KARAF_ETC | JAVA_HOME | JAVACMD | \
            JAVA_M??_MEM | *_JAVA_OPTS | JAVA_TOOL_OPTIONS | *_JAVA_OPTIONS) shown=$variable ;;
        ACTIVEMQ_*) shown=${variable%%=*} ;;
        *)
            shown=${variable%%=*}
            case $placeholders in *" $shown "*) ;; *) continue ;; esac
            ;;
        esac
        is_exported_by_its_scripts "${variable%%=*}" || printf 'variable %s\n' "$shown"
    done
}

find_supervisor() {
    ancestor=$pid
    for _ in 1 2 3 4; do
        ancestor=$(parent_of "$ancestor")
        read -r program <"/proc/$ancestor/comm" || return
        case $program in
        supervisord | runsv | supervise | s6-supervise | supervise-daemo | circusd)
            printf 'supervisor %s\n' "$program"
            return
            ;;
        esac
    done
}

if [ -n "$pid" ]; then
    find_running_wrapper
elif [ "$kind" != unit ] && [ "$kind" != init-script ]; then
    infer_last_launcher
fi
case $kind in
wrapper) find_wrapper_script ;;
script | unknown)
    if is_debians_instance; then
        kind=init-script name=/etc/init.d/activemq
    elif [ -n "$pid" ] || [ "$kind" = unknown ]; then
        find_script
    fi
    ;;
esac
printf 'launcher %s %s\nwrapper %s\n' "$kind" "$name" "$wrapper_conf"
if [ -n "$pid" ] && [ "$kind" != unit ] && [ "$kind" != init-script ]; then
    # shellcheck disable=SC3013
    [ -z "$root" ] || [ "$root/" -ef / ] || echo container
    find_supervisor
    list_variables
fi

# Part 2: the time limits of whatever stops it.

unit_text() {
    set -- /etc/systemd/system /run/systemd/system /run/systemd/generator.late \
        /usr/local/lib/systemd/system /lib/systemd/system /usr/lib/systemd/system
    for directory; do
        for file in "$directory/$name" "$directory/${name%%@*}@.service"; do
            [ -f "$file" ] && cat "$file" && break 2
        done
    done
    for file in "/usr/lib/systemd/system/$name.d"/*.conf "/run/systemd/system/$name.d"/*.conf \
        "/etc/systemd/system/$name.d"/*.conf; do
        [ ! -f "$file" ] || { echo && cat "$file"; }
    done
}

# The value that the variable $1 has after the files that follow. An assignment that applies only if
# the variable is unset, as in the default bin/env, does not replace an earlier one.
assigned() {
    variable=$1
    shift
    grep -sH "$variable" "$@" </dev/null | NAME=$variable ROOT=$root awk '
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

# bin/activemq reads only the first of its settings files that exists. If nothing sets the limit,
# its wait loop fails at once, and it sends SIGKILL.
script_limit() {
    script=$root$home/bin/activemq
    own_home=$(getent passwd "$account" | cut -d : -f 6)
    for env in /etc/default/activemq "$own_home/.activemqrc" "$home/bin/env" "$home/bin/setenv"; do
        case $env in
        /etc/default/* | */.activemqrc)
            grep -qs "^[^#]*_CONFIGS=.*/${env##*/}[ \"]" "$script" || continue
            ;;
        esac
        [ -f "$root$env" ] && break
    done
    set -- "/etc/systemd/system/$name" "/etc/systemd/system/$name.d"/*.conf "$root$env" "$script"
    if grep -qsE '^[^#]*ACTIVEMQ_KILL_MAXSECONDS:?[-=]' "$@"; then
        assigned ACTIVEMQ_KILL_MAXSECONDS "$@"
    elif [ -f "$root$env" ] && grep -qs ACTIVEMQ_KILL_MAXSECONDS "$script"; then
        printf 'stop ACTIVEMQ_KILL_MAXSECONDS 0 %s\n' "$env"
    fi
}

stop_program=$name
if [ "$kind" = unit ]; then
    text=$(unit_text)
    span=$(printf '%s\n' "$text" | sed -nE 's/^[[:space:]]*Timeout(Stop)?Sec[[:space:]]*=//p' | tail -n 1)
    printf 'stop TimeoutStopSec %s %s\n' "$(printf %s "${span:-90s}" | tr -d ' \t\r')" "$name"
    stop_program=$(printf '%s\n' "$text" | grep '^[[:space:]]*ExecStop[[:space:]]*=' | tail -n 1 |
        grep -oE "/[^\"' ;=]+" | grep -vE '/bin/(sh|bash|su|env|runuser|kill)$' | head -n 1)
    # systemd makes no unit for an init script while its name is masked.
    [ -n "$text" ] || stop_program=/etc/init.d/${name%.service}
fi

if [ -n "$wrapper_conf" ]; then
    span=$(sed -n 's/^wrapper[.]jvm_exit[.]timeout=\([0-9]*\).*/\1/p' "$wrapper_conf" | tail -n 1)
    [ "$span" != 0 ] || span=infinity
    printf 'stop wrapper.jvm_exit.timeout %s %s\n' "${span:-15}" "$wrapper_conf"
elif [ ! -f "$root$stop_program" ]; then
    :
elif grep -qs '^[^#]*DIETIME' "$root$stop_program"; then
    assigned DIETIME "$root$stop_program" "$root/etc/default/activemq"
elif grep -qsE 'ACTIVEMQ_KILL_MAXSECONDS|bin/activemq' "$root$stop_program"; then
    script_limit
fi
