# shellcheck shell=sh
# Prints a file that put_file.sh saved.
# Argument: the file's path.

cat "$1"
