#!/bin/sh
# Installs the packages that building, testing or linting needs and the machine lacks: on Debian and
# Ubuntu, and for building also on RHEL and its relatives. Elsewhere it says what to install.
# No package here brings a system service or grants a right: sshd and sudo are only unpacked, under
# build/.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)

# Debian and Ubuntu use the same names.
build_packages='gcc libc6-dev make pkg-config libssh2-1-dev libcurl4-openssl-dev libcjson-dev
    libinih-dev libexpat1-dev libncurses-dev zlib1g-dev libsqlite3-dev libssl-dev
    libmicrohttpd-dev openssh-client'
# Some of these are in EPEL, and some in CodeReady Builder.
rpm_build_packages='gcc make pkgconf-pkg-config libssh2-devel libcurl-devel cjson-devel inih-devel
    expat-devel ncurses-devel zlib-devel sqlite-devel openssl-devel libmicrohttpd-devel
    openssh-clients'
libraries='ncursesw libssh2 libcurl libcjson inih expat zlib sqlite3 openssl libmicrohttpd'
dist_packages='make pkg-config binutils cmake dpkg-dev xz-utils debian-archive-keyring'
python_packages='python3-pytest python3-pytest-xdist python3-stomp python3-pyte'
lab_packages='default-jdk-headless libactivemq-java libgeronimo-jacc-1.1-spec-java
    liblog4j1.2-java libjolokia-core-java libjetty9-java libderby-java libderbyclient-java
    libnss-wrapper bindfs libfaketime iproute2'
test_packages="libcmocka-dev tmux socat openssl procps jq zsh mandoc dpkg-dev git time curl
    $python_packages $lab_packages"
lint_packages="clang-format clang-tidy shellcheck flake8 mypy libcmocka-dev $python_packages"
sshd_libraries='libaudit1 libcom-err2 libcrypt1 libgssapi-krb5-2 libkrb5-3 libpam0g libselinux1
    libsystemd0 libwrap0'

die() {
    printf 'setup: %s\n' "$*" >&2
    exit 1
}

# Prints those of the given packages that are not installed, on one line.
missing() {
    states=$(dpkg-query -W -f ' ${db:Status-Status}:${Package} ' "$@" 2>/dev/null || true)
    for package in "$@"; do
        case $states in
        *" installed:$package "*) ;;
        *) printf '%s ' "$package" ;;
        esac
    done
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    else
        sudo "$@"
    fi
}

can_be_root() {
    [ "$(id -u)" -eq 0 ] && return
    command -v sudo >/dev/null || return
    sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

install_packages() {
    can_be_root || die "packages are missing. As root, run:
    apt-get update && apt-get install --no-install-recommends $*"
    echo "setup: installing $*"
    apt_get update
    apt_get install -y --no-install-recommends "$@" ||
        die "apt cannot install all of: $*
On Ubuntu, enable the component universe. The tests are written for Debian 12."
}

install_rpm_packages() {
    set --
    for package in $rpm_build_packages; do
        rpm -q --quiet --whatprovides "$package" || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    can_be_root && as_root dnf install -y "$@" && return
    die "packages are missing. Enable the repositories EPEL and CodeReady Builder (crb), and as root run:
    dnf install $*
If no repository has one of them, run make rpm on Debian 12, and install its package here."
}

# For a system whose package names are not known here.
check_build_tools() {
    lacking=
    for program in "${CC:-cc}" make pkg-config ssh; do
        command -v "$program" >/dev/null || lacking="$lacking $program"
    done
    for library in $libraries; do
        pkg-config --exists "$library" 2>/dev/null || lacking="$lacking $library"
    done
    [ -z "$lacking" ] ||
        die "install these programs, and the development files of these libraries:$lacking"
}

check_library_versions() {
    pkg-config --exists 'openssl >= 3' 'libcurl >= 7.66' ||
        die "the build needs OpenSSL 3 and libcurl 7.66 or later; RHEL 8 and Ubuntu 20.04 are too old.
Run make dist on Debian 12, and install its archive here."
}

download() {
    # apt's own unprivileged user may not be able to write into the checkout.
    (cd "$staging" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@")
}

# Unpacks packages into the folder $1 of build/.
unpack() {
    folder=build/$1
    shift
    echo "setup: unpacking $* into $folder"
    mkdir -p "$root/build"
    staging=$(mktemp -d "$root/$folder.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    if ! download "$@"; then
        can_be_root || die "cannot download $*. As root, run: apt-get update"
        apt_get update
        download "$@"
    fi
    for archive in "$staging"/*.deb; do
        dpkg-deb -x "$archive" "$staging/tree"
    done
    rm -rf "${root:?}/$folder"
    mv "$staging/tree" "$root/$folder"
    rm -rf "$staging"
}

goal=${1:-test}
case $goal in
build) wanted=$build_packages ;;
dist) wanted=$dist_packages ;;
rpm) wanted="$dist_packages rpm" ;;
test) wanted="$build_packages $test_packages" ;;
compat)
    goal="test" wanted="$build_packages $test_packages"
    command -v mvn >/dev/null || wanted="$wanted maven"
    ;;
hosts) wanted="$build_packages $test_packages debootstrap" ;;
nfs) wanted="$build_packages $test_packages debootstrap e2fsprogs qemu-system-x86 qemu-utils" ;;
fuzz) wanted="$build_packages clang libclang-rt-14-dev llvm-14" ;;
lint) wanted="$build_packages $lint_packages" ;;
*) die "usage: tests/setup.sh [build|dist|rpm|test|compat|hosts|nfs|fuzz|lint]" ;;
esac

if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
    # shellcheck disable=SC2046,SC2086 # the lists are meant to split into words
    set -- $(missing $wanted)
    [ $# -eq 0 ] || install_packages "$@"
elif [ "$goal" != build ]; then
    die "$goal needs Debian's own packages, so run it on Debian 12, or in a container of it.
On this system, tests/setup.sh build && make builds amqtop."
elif command -v dnf >/dev/null; then
    install_rpm_packages
else
    check_build_tools
fi
[ "$goal" != build ] || check_library_versions

if [ "$goal" = test ] && [ ! -x /usr/sbin/sshd ] && [ ! -x "$root/build/sshd/usr/sbin/sshd" ]; then
    # shellcheck disable=SC2046,SC2086
    unpack sshd openssh-server $(missing $sshd_libraries)
fi

# Only root can make a lab host's sudo work.
if [ "$goal" = test ] && [ "$(id -u)" -eq 0 ] && [ ! -x "$root/build/sudo/usr/bin/sudo" ]; then
    unpack sudo sudo
fi

# For promtool. Installing the package would start a server.
if [ "$goal" = test ] && [ ! -x "$root/build/prometheus/usr/bin/promtool" ]; then
    unpack prometheus prometheus
fi
