#!/bin/sh
# deb.sh TREE DIRECTORY: builds a Debian package in DIRECTORY from TREE, an installation under /usr.
set -eu
tree=$(cd "$1" && pwd)
version=$("$tree/usr/bin/amqtop" --version | cut -d' ' -f2)

strip "$tree/usr/bin/amqtop"
gzip -9n "$tree/usr/share/man/man1/amqtop.1"
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"

# dpkg-shlibdeps runs only inside a source package, so fake one.
mkdir "$tree/debian" "$tree/DEBIAN"
touch "$tree/debian/control"
libraries=$(cd "$tree" && dpkg-shlibdeps --warnings=0 -O usr/bin/amqtop)
rm -r "$tree/debian"

cat >"$tree/DEBIAN/control" <<CONTROL
Package: amqtop
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-amqtop maintainers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, openssh-client
Section: admin
Priority: optional
Description: terminal console for ActiveMQ Classic shared-storage pairs
 Shows which broker has the store lock, each broker's role and the backlogs,
 and carries out risky fixes with a plan, safety checks and a backup.
CONTROL
chmod -R u=rwX,go=rX "$tree"
dpkg-deb --root-owner-group --build "$tree" "$2"
