#!/bin/sh
# archive.sh TREE LICENCES DIRECTORY: packs TREE, an installation, into an archive in DIRECTORY.
set -eu
name=amqtop-$("$1/bin/amqtop" --version | cut -d' ' -f2)-linux-x86_64

strip "$1/bin/amqtop"
cp -R "$2" "$1/share/doc/amqtop/licences"
tar --create --gzip --file "$3/$name.tar.gz" --directory "$1" --transform "s,^,$name/," \
    --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX bin lib share
echo "$3/$name.tar.gz"
