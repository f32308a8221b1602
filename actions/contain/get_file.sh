# shellcheck shell=sh
# Prints a file that containment_put.sh saved. Argument: the file.

cat "$1"
