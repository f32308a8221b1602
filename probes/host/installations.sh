# shellcheck shell=sh
# Finds installed brokers without running or sourcing anything of theirs. Better sources come
# first. $1 is a base to try beside the usual folders, or "".

# The last value that the settings give to any of the names in the pattern $1.
setting() {
    printf '%s\n' "$settings" | sed -nE "/^[[:space:]]*#/d
        s/^(.*[\"' =])?($1)=(\"([^\"]*)\"|'([^']*)'|([^\"' ;]*)).*/\\4\\5\\6/p" |
        grep . | tail -n 1
}

# A folder setting, if it is absolute once the base and home are put in.
folder() {
    value=$(setting "$1")
    case $value in
    \$ACTIVEMQ_BASE/* | \$\{ACTIVEMQ_BASE\}/*) value=$base/${value#*/} ;;
    \$ACTIVEMQ_HOME/* | \$\{ACTIVEMQ_HOME\}/*) value=${home:-$base}/${value#*/} ;;
    esac
    case $value in *\$*) ;; /*) printf '%s\n' "$value" ;; esac
}

is_base() {
    [ -f "$1/conf/activemq.xml" ] || [ -f "$1/etc/activemq.xml" ] ||
        { [ -f "$1/etc/broker.xml" ] && [ -f "$1/bin/artemis" ]; }
}

# The first installation at or above any of the paths on the input.
base_above() {
    while read -r path; do
        while [ -n "$path" ]; do
            is_base "$path" && printf '%s\n' "$path" && return
            path=${path%/*}
        done
    done
}

# Reports the installation at $base. $1 says where it was found, and $2 is its start command.
offer() {
    settings="$(cat "$base/bin/env" "$base/bin/setenv")
$settings"
    conf=$(folder 'ACTIVEMQ_CONF|-Dactivemq[.]conf')
    is_base "$base" || [ -f "$conf/activemq.xml" ] || return
    # Debian makes an instance's base only when it first starts.
    real=$(readlink -f "$base") || real=$base
    printf 'base %s\nreal %s\norigin %s\nstart %s\n' "$base" "$real" "$1" "$2"
    printf 'account %s\n' "$(setting 'User|ACTIVEMQ_USER|RUN_AS_USER')"
    printf 'uri %s\n' "$(printf '%s\n' "$settings" | sed -nE '/^[[:space:]]*#/d
        s/.*(xbean:[^" ]*).*/\1/p' | tail -n 1)"
    printf '%s\n' "$settings" | grep -v '^[[:space:]]*#' | grep -oE -e "-D[^\"' \$]+([\"' ]|\$)" |
        sed "s/^-D/property /; s/[\"' ]\$//"
    if [ -f "$base/etc/broker.xml" ] && [ -f "$base/bin/artemis" ]; then
        printf 'property artemis.instance=%s\n' "$base"
    elif [ -f "$base/etc/activemq.xml" ] && [ -z "$conf" ]; then
        printf 'property karaf.base=%s\n' "$base"
        printf 'property karaf.data=%s\n' "$(folder KARAF_DATA)"
    else
        printf 'property activemq.%s\n' "base=$base" "home=$home" "conf=$conf" \
            "data=$(folder 'ACTIVEMQ_DATA|-Dactivemq[.]data')"
    fi
}

# Follows the unit or init script $1 to its installation; $2 and $3 are as for offer.
examine() {
    settings=$(cat "$1" "$1".d/*.conf)
    for file in $(printf '%s\n' "$settings" | sed -n 's/^EnvironmentFile=-\{0,1\}//p') \
        "/etc/default/$name" "/etc/sysconfig/$name"; do
        settings="$settings
$(cat "$file")"
    done
    home=$(folder 'ACTIVEMQ_HOME|-Dactivemq[.]home')
    base=$(folder 'ACTIVEMQ_BASE|KARAF_BASE|-Dactivemq[.]base')
    [ -n "$base" ] || base=$({
        readlink -f "$1"
        printf '%s\n' "$settings" | grep -v '^[[:space:]]*#' | grep -oE "/[^\"' ;:=]+"
    } | base_above)
    [ -z "$base" ] || offer "$2" "$3"
}

names='activemq|artemis|karaf|fuse|a-?mq'
grep -sliE "$names" /etc/systemd/system/*.service /lib/systemd/system/*.service \
    /usr/lib/systemd/system/*.service | while read -r unit; do
    name=$(basename "$unit" .service)
    case $name in *@) continue ;; esac
    examine "$unit" "the unit $name.service" "systemctl start $name.service"
done
grep -sliE "$names" /etc/init.d/* | while read -r script; do
    name=${script##*/}
    examine "$script" "the init script $script" "$script start"
done

# Debian's package keeps an instance's settings apart from its data.
for conf in /etc/activemq/instances-enabled/*; do
    base=/var/lib/activemq/${conf##*/} home=/usr/share/activemq
    settings="ACTIVEMQ_USER=activemq
ACTIVEMQ_CONF=$conf"
    [ ! -d "$conf" ] || offer "Debian's instance ${conf##*/}" "/etc/init.d/activemq start"
done

home=
for base in "$1" /opt/* /opt/*/* /usr/local/* /srv/* /usr/share/*mq* /var/lib/*mq* \
    /var/lib/*mq*/* ~/*mq*; do
    if [ -n "$base" ] && is_base "$base"; then
        settings=$(cat /etc/default/activemq)
        offer "the folder $base" ""
    fi
done
