# shellcheck shell=sh
# Finds installed brokers without running or sourcing any of their files. Better sources come first.
# $1 is a base to try besides the usual directories, or "".

# The last value that the settings give to any of the names in the pattern $1.
setting() {
    printf '%s\n' "$settings" | sed -nE "/^[[:space:]]*#/d
        s/^(.*[\"' =])?($1)=(\"([^\"]*)\"|'([^']*)'|([^\"' ;]*)).*/\\4\\5\\6/p" |
        grep . | tail -n 1
}

# A setting that names a directory, if it is absolute once the base and home are filled in.
directory_setting() {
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

# Prints the installation at $base. $1 says where it was found, and $2 is its launcher's kind and
# name.
print_installation() {
    settings="$(cat "$base/bin/env" "$base/bin/setenv")
$settings"
    conf=$(directory_setting 'ACTIVEMQ_CONF|-Dactivemq[.]conf')
    is_base "$base" || [ -f "$conf/activemq.xml" ] || return
    # Debian makes an instance's base only when it first starts.
    real=$(readlink -f "$base") || real=$base
    printf 'base %s\nreal %s\norigin %s\nlauncher %s\n' "$base" "$real" "$1" "$2"
    printf 'account %s\n' "$(setting 'User|ACTIVEMQ_USER|RUN_AS_USER')"
    printf 'uri %s\n' "$(printf '%s\n' "$settings" | sed -nE '/^[[:space:]]*#/d
        s/.*(xbean:[^" ]*).*/\1/p' | tail -n 1)"
    printf '%s\n' "$settings" | grep -v '^[[:space:]]*#' | grep -oE -e "-D[^\"' \$]+([\"' ]|\$)" |
        sed "s/^-D/property /; s/[\"' ]\$//"
    if [ -f "$base/etc/broker.xml" ] && [ -f "$base/bin/artemis" ]; then
        printf 'property artemis.instance=%s\n' "$base"
    elif [ -f "$base/etc/activemq.xml" ] && [ -z "$conf" ]; then
        printf 'property karaf.base=%s\n' "$base"
        printf 'property karaf.data=%s\n' "$(directory_setting KARAF_DATA)"
    else
        printf 'property activemq.%s\n' "base=$base" "home=$home" "conf=$conf" \
            "data=$(directory_setting 'ACTIVEMQ_DATA|-Dactivemq[.]data')"
    fi
}

# Debian's package has a defaults file of the same name, which applies only to its own instances.
defaults() {
    for file; do grep -qs DIETIME "$file" || cat "$file"; done
}

# systemd makes a unit for each init script, unless one of that name is installed.
init_script_launcher() {
    unit=${1##*/}.service
    if [ -d /run/systemd/system ] && [ ! -f "/etc/systemd/system/$unit" ] &&
        [ ! -f "/lib/systemd/system/$unit" ]; then
        printf 'unit %s\n' "$unit"
    else
        printf 'init-script %s\n' "$1"
    fi
}

# Follows the `settings` of a unit, or of the init script $1, to its installation. $2 and $3 are
# passed to print_installation.
follow_settings() {
    own=$settings
    for file in $(printf '%s\n' "$own" | sed -n 's/^EnvironmentFile=-\{0,1\}//p'); do
        settings="$settings
$(cat "$file")"
    done
    # An init script's defaults override the script, and a unit's own User overrides everything.
    settings="$settings
$(defaults "/etc/default/$name" "/etc/sysconfig/$name")
$(printf '%s\n' "$own" | grep '^User=')"
    home=$(directory_setting 'ACTIVEMQ_HOME|-Dactivemq[.]home')
    base=$(directory_setting 'ACTIVEMQ_BASE|KARAF_BASE|-Dactivemq[.]base')
    [ -n "$base" ] || base=$({
        [ -z "$1" ] || readlink -f "$1"
        printf '%s\n' "$settings" | grep -v '^[[:space:]]*#' | grep -oE "/[^\"' ;:=]+"
    } | base_above)
    [ -z "$base" ] || print_installation "$2" "$3"
}

# A unit that only backs up or monitors a broker names its directory too.
starts_broker() {
    case $settings in *RemainAfterExit*) ;; *Type=oneshot*) return 1 ;; esac
    printf '%s\n' "$settings" | grep -vE '^[[:space:]]*(#|Description|ExecSt(op|artP))|systemctl' |
        grep -qE -e '(activemq|artemis|wrapper|/bin/[^ /]+)[^ ]* +"?(start|console|run)' \
            -e 'activemq[.]jar|console[.]Main|wrapper[.]conf|/bin/(start|karaf|fuse|amq)([" ]|$)'
}

# The unit $1, whose file is $2. With $3, that is the script which the unit runs.
examine_unit() {
    name=${1%.service}
    settings=$(cat "$2" "/etc/systemd/system/$1.d"/*.conf ${3:+"$3"} | sed "s|%[iI]|${name#*@}|g")
    ! starts_broker || follow_settings "" "the unit $1" "unit $1"
}

names='activemq|artemis|karaf|fuse|a-?mq'
grep -sliE "$names" /etc/systemd/system/*.service /lib/systemd/system/*.service \
    /usr/lib/systemd/system/*.service | while read -r file; do
    case $file in
    *@.service) # its instances are those that are enabled, configured or held
        template=${file##*/}
        for trace in /etc/systemd/system/*.wants/"${template%.service}"?*.service \
            /etc/systemd/system/"${template%.service}"?*.service*; do
            unit=${trace##*/}
            [ ! -e "$trace" ] || examine_unit "${unit%.d}" "$file"
        done
        ;;
    *) examine_unit "${file##*/}" "$file" ;;
    esac
done
# A unit may leave everything to a script.
grep -sHE '^ExecStart=' /etc/systemd/system/*[!@].service |
    sed -nE 's,:ExecStart=-?(/[a-z/]*sh )?(/[^ ]+).*, \2,p' | while read -r file script; do
    case $script in /usr/bin/* | /usr/sbin/* | /bin/* | /sbin/* | */bin/activemq) continue ;; esac
    ! grep -qsIiE "$names" "$script" || examine_unit "${file##*/}" "$file" "$script"
done
grep -sliE "$names" /etc/init.d/* | while read -r script; do
    name=${script##*/} settings=$(cat "$script")
    follow_settings "$script" "the init script $script" "$(init_script_launcher "$script")"
done

# Debian's package keeps an instance's settings apart from its data.
for conf in /etc/activemq/instances-enabled/*; do
    base=/var/lib/activemq/${conf##*/} home=/usr/share/activemq
    settings="ACTIVEMQ_USER=activemq
ACTIVEMQ_CONF=$conf"
    [ ! -d "$conf" ] || print_installation "Debian's instance ${conf##*/}" \
        "$(init_script_launcher /etc/init.d/activemq)"
done

home=
for base in "$1" /opt/* /opt/*/* /usr/local/* /srv/* /usr/share/*mq* /var/lib/*mq* \
    /var/lib/*mq*/* ~/*mq*; do
    if [ -n "$base" ] && is_base "$base"; then
        settings=$(defaults /etc/default/activemq)
        print_installation "the directory $base" ""
    fi
done
