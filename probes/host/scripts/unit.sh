# shellcheck shell=sh
# The state of the systemd unit $1. Prints nothing where systemd does not run, or does not answer.

[ -d /run/systemd/system ] || exit
[ ! -e "/etc/systemd/system/$1.d/zz-amqtop-hold.conf" ] || echo held
TZ=UTC timeout 2 systemctl show -p LoadState,ActiveState,SubState,Result,UnitFileState,NRestarts \
    -p SourcePath,TimeoutStopUSec,InactiveExitTimestamp -- "$1" | while IFS='=' read -r name value; do
    [ -n "$value" ] || continue
    [ "$name" != InactiveExitTimestamp ] || value=$(date -d "$value" +%s)
    printf '%s %s\n' "$name" "$value"
done
