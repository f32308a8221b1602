#!/bin/sh
# Usage: guard.sh FOLDER COMMAND...
# Runs on this machine, as the leader of a process group. When the command ends, or amqtop does
# (which sends SIGTERM), it removes FOLDER, unless that is empty text, and kills the whole group.
folder=$1
shift
finish() {
    [ -z "$folder" ] || rm -rf -- "$folder"
    kill -s KILL 0
}
trap finish TERM
exec 3<&0
"$@" <&3 3<&- &
exec 3<&- <&- >&-
wait
finish
