#!/bin/sh
# Lays out build/activemq/VERSION, with lib/ from Maven and bin/activemq.jar, unless it is current.
# VERSION is a profile of pom.xml, or `karaf` for Apache Karaf with the bundles of karaf.xml.
set -eu

version=${1:?usage: tests/compat/fetch.sh VERSION}
here=$(cd "$(dirname "$0")" && pwd)
home=$here/../../build/activemq/$version
pom=$here/pom.xml
[ "$version" != karaf ] || pom=$here/karaf.xml
recipe=$(cat "$pom" "$here/Launcher.java" "$0" | cksum)

[ "$(cat "$home/recipe" 2>/dev/null)" != "$recipe" ] || exit 0
grep -qF -e "<id>$version</id>" -e "<artifactId>$version</artifactId>" "$pom" || {
    echo "fetch: tests/compat/pom.xml has no profile $version" >&2
    exit 2
}

echo "fetch: $version into build/activemq/$version"
rm -rf "$home"
mkdir -p "$home/bin"
cd "$home"

if [ "$version" = karaf ]; then
    mvn -B -q -Dstyle.color=never -f "$pom" dependency:copy -DoutputDirectory="$PWD/bundles"
    tar -xzf bundles/apache-karaf-*.tar.gz --strip-components=1 --no-same-owner
    rm bundles/apache-karaf-*.tar.gz
    mv bundles/jolokia-jvm-*.jar jolokia-jvm.jar
    echo "$recipe" >recipe
    exit
fi

mvn -B -q -Dstyle.color=never -f "$pom" -P "$version" dependency:copy-dependencies \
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
