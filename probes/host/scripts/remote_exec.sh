# shellcheck shell=sh
# Runs the script $1 with the arguments that follow, once the first line of the input arrives. That
# line is a marker, which is printed at the end with the exit status and the last line of errors.

amqtop_script=$1
shift
export LC_ALL=C
cd / || exit
printf '\n%s %s\n' script ready
read -r amqtop_marker || exit
{ errors=$( (eval "$amqtop_script") 2>&1 >&3 3>&-); } 3>&1
status=$?
printf '%s %s %.500s\n' "$amqtop_marker" "$status" "${errors##*
}"
