#!/bin/sh
# libraries.sh DIRECTORY: puts into DIRECTORY what `make dist` compiles with and links in.
#
#   toolchain/   conda-forge's newest gcc, with the headers and libraries of glibc 2.28
#   usr/         the static libraries, their headers and their licences
#   amqtop.pc    how to link them, for pkg-config
#
# The libraries are Debian 12's, so they are the versions that the tests run, with Debian's security
# fixes. glibc stays a shared library, because only the system's own can load the system's modules
# for host names and users.
set -eu

die() {
    printf 'dist: %s\n' "$*" >&2
    exit 1
}

mkdir -p "$1"
cd "$1"
top=$PWD
prefix=$top/usr
licences=$prefix/licences
export CC="$top/toolchain/bin/x86_64-conda-linux-gnu-gcc"
export CFLAGS="-O2 -fPIE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -ffile-prefix-map=$top=."
jobs=$(nproc)

install_toolchain() {
    [ ! -x "$CC" ] || return 0
    command -v micromamba >/dev/null ||
        die "micromamba is needed to fetch a compiler for glibc 2.28; install it, and put it in PATH"
    micromamba create --quiet --yes --prefix "$top/toolchain" --override-channels \
        --channel conda-forge gcc_linux-64 sysroot_linux-64=2.28
    # This file would make each binary look for libraries in the toolchain.
    rm "$top"/toolchain/lib/gcc/*/*/specs
}

# apt with lists of its own, so that fetching sources needs neither root nor a change to /etc/apt.
apt_get() {
    apt-get -qq -o Dir::Etc::SourceList="$top/work/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$top/work/lists" -o Dir::Cache="$top/work/cache" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

update_lists() {
    mkdir -p lists/partial
    key=/usr/share/keyrings/debian-archive-keyring.gpg
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(CODENAME)' 'Origin: Debian' \
        'Component: main' | sort -u | while read -r uri release codename; do
        case $codename in
        bookworm | bookworm-security | bookworm-updates)
            printf "%s [signed-by=$key] %s %s main\n" deb "$uri" "$release" deb-src "$uri" "$release"
            ;;
        esac
    done >sources.list
    [ -s sources.list ] || die "apt knows no archive of Debian 12; build there, after apt-get update"
    apt_get update
}

# keep_licence NAME PACKAGE-FILE COPYRIGHT-FILE
keep_licence() {
    version=${2#*_}
    version=${version#*%3a} # an epoch
    version=${version%.dsc}
    cp "$3" "$licences/$1_${version%_amd64.deb}.txt"
}

unpack_static_libraries() {
    # libtinfo6 has the licence of ncurses.
    apt_get download libssl-dev libssh2-1-dev libncurses-dev libtinfo6 libsqlite3-dev \
        libexpat1-dev libinih-dev zlib1g-dev
    for package in *.deb; do
        dpkg-deb --extract "$package" debian
    done
    cp -R debian/usr/include "$prefix"
    cp -R "$prefix"/include/x86_64-linux-gnu/* "$prefix/include"
    cp debian/usr/lib/x86_64-linux-gnu/*.a "$prefix/lib"
    for each in openssl:libssl-dev libssh2:libssh2-1-dev ncurses:libtinfo6 sqlite:libsqlite3-dev \
        expat:libexpat1-dev inih:libinih-dev zlib:zlib1g-dev; do
        keep_licence "${each%:*}" "${each#*:}"_*.deb "debian/usr/share/doc/${each#*:}/copyright"
    done
}

# Debian has no static cJSON. Its libcurl and libmicrohttpd need Kerberos and GnuTLS, which cannot be
# linked statically, and which amqtop does not use.
unpack_source() {
    apt_get source --download-only "$1"
    dpkg-source -q --extract "$1"_*.dsc "$1"
    keep_licence "$1" "$1"_*.dsc "$1/debian/copyright"
}

build_cjson() {
    unpack_source cjson
    # shellcheck disable=SC2086 # the flags are meant to split into words
    "$CC" $CFLAGS -DENABLE_LOCALES -c cjson/cJSON.c
    ar rcs "$prefix/lib/libcjson.a" cJSON.o
    install -D -t "$prefix/include/cjson" cjson/cJSON.h
}

# With no CA path of its own, libcurl asks OpenSSL, and so portability.c.
build_curl() {
    unpack_source curl
    cmake -S curl -B curl/build -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
        -DCMAKE_PREFIX_PATH="$prefix" -DOPENSSL_ROOT_DIR="$prefix" -DOPENSSL_USE_STATIC_LIBS=ON \
        -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DPICKY_COMPILER=OFF \
        -DHTTP_ONLY=ON -DCURL_ZLIB=OFF -DCURL_USE_LIBSSH2=OFF -DCURL_USE_LIBPSL=OFF \
        -DUSE_LIBIDN2=OFF -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none -DCURL_CA_FALLBACK=ON \
        -DCMAKE_C_STANDARD=11
    make -C curl/build -j"$jobs" install
}

# Without HTTPS, it may be linked statically under the eCos licence.
build_libmicrohttpd() {
    unpack_source libmicrohttpd
    cp libmicrohttpd/COPYING "$licences/libmicrohttpd-COPYING.txt"
    (cd libmicrohttpd && ./configure --prefix="$prefix" --disable-shared --disable-https \
        --disable-doc --disable-examples --disable-curl --disable-dependency-tracking)
    make -C libmicrohttpd -j"$jobs" install
}

# quietly STEP: shows the step's output only if it fails.
quietly() {
    echo "dist: $1"
    ("$1") >"$1.log" 2>&1 &
    wait $! || die "$(tail -n 30 "$1.log")
$1 failed; its whole output is in $PWD/$1.log"
}

[ "$(uname -m)" = x86_64 ] || die "the archive can be built only on x86-64; use make and make install"
install_toolchain
rm -rf work "$prefix"
mkdir -p work "$prefix/lib" "$licences"
cd work
for step in update_lists unpack_static_libraries build_cjson build_curl build_libmicrohttpd; do
    quietly $step
done
# Debian's copyright files refer to these.
(cd /usr/share/common-licenses && cp Apache-2.0 GPL-2 LGPL-2.1 "$licences")

cat >"$top/amqtop.pc" <<PC
Name: amqtop
Description: The libraries that make dist links in
Version: 1
Cflags: -I$prefix/include -I$prefix/include/cjson
Libs: -L$prefix/lib -lcurl -lssh2 -lssl -lcrypto -lmicrohttpd -lsqlite3 -lncursesw -ltinfo -lcjson -linih -lexpat -lz -ldl -lrt
PC
rm -rf "$top/work"
