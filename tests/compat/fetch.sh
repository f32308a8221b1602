#!/bin/sh
# Lays out build/activemq/VERSION, with lib/ from Maven and bin/activemq.jar, unless it is current.
# VERSION is a profile of pom.xml.
set -eu

version=${1:?usage: tests/compat/fetch.sh VERSION}
here=$(cd "$(dirname "$0")" && pwd)
home=$here/../../build/activemq/$version
recipe=$(cat "$here/pom.xml" "$here/Launcher.java" "$0" | cksum)

[ "$(cat "$home/recipe" 2>/dev/null)" != "$recipe" ] || exit 0
grep -qF "<id>$version</id>" "$here/pom.xml" || {
    echo "fetch: tests/compat/pom.xml has no profile $version" >&2
    exit 2
}

echo "fetch: ActiveMQ $version into build/activemq/$version"
rm -rf "$home"
mkdir -p "$home/bin"
cd "$home"
mvn -B -q -Dstyle.color=never -f "$here/pom.xml" -P "$version" dependency:copy-dependencies \
    -DoutputDirectory="$PWD/lib"

# A manifest's line goes on after a space, and a second space parts the entries.
{
    echo 'Class-Path: ../conf/ ../lib/derbyclient.jar'
    printf '  ../%s\n' lib/*.jar
} >manifest
javac --release 17 -proc:none -cp 'lib/*' -d classes "$here/Launcher.java"
jar --create --file bin/activemq.jar --manifest manifest --main-class Launcher -C classes .
rm -rf classes manifest
echo "$recipe" >recipe
