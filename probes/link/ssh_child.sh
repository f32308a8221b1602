#!/bin/sh
# Usage: ssh_child.sh DIRECTORY COMMAND...
# Runs COMMAND on this machine, as the leader of a process group. When the command ends, or amqtop
# does (the kernel then sends SIGTERM), this script removes DIRECTORY and kills the whole group.
# DIRECTORY may be "".
directory=$1
shift
finish() {
    [ -z "$directory" ] || rm -rf -- "$directory"
    kill -s KILL 0
}
trap finish TERM
exec 3<&0
"$@" <&3 3<&- &
exec 3<&- <&- >&-
wait
finish
