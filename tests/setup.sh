#!/bin/sh
# Installs the Debian 12 packages that building, testing or linting needs and the machine lacks.
# No package here brings a system service or grants a right: sshd and sudo are only unpacked, under
# build/.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)

build_packages='gcc libc6-dev make pkg-config libssh2-1-dev libcurl4-openssl-dev libcjson-dev
    libinih-dev libexpat1-dev libncurses-dev zlib1g-dev libsqlite3-dev libssl-dev
    libmicrohttpd-dev openssh-client'
python_packages='python3-pytest python3-pytest-xdist python3-stomp python3-pyte'
lab_packages='default-jdk-headless libactivemq-java libgeronimo-jacc-1.1-spec-java
    liblog4j1.2-java libjolokia-core-java libjetty9-java libderby-java libderbyclient-java
    libnss-wrapper bindfs libfaketime iproute2'
test_packages="libcmocka-dev tmux openssl procps jq zsh mandoc dpkg-dev git time curl
    $python_packages $lab_packages"
lint_packages="clang-format clang-tidy shellcheck flake8 mypy libcmocka-dev $python_packages"
sshd_libraries='libaudit1 libcom-err2 libcrypt1 libgssapi-krb5-2 libkrb5-3 libpam0g libselinux1
    libssl3 libsystemd0 libwrap0'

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
    apt_get install -y --no-install-recommends "$@"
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
test) wanted="$build_packages $test_packages" ;;
compat)
    goal="test" wanted="$build_packages $test_packages"
    command -v mvn >/dev/null || wanted="$wanted maven"
    ;;
hosts) wanted="$build_packages $test_packages debootstrap" ;;
nfs) wanted="$build_packages $test_packages debootstrap e2fsprogs qemu-system-x86 qemu-utils" ;;
fuzz) wanted="$build_packages clang libclang-rt-14-dev llvm-14" ;;
lint) wanted="$build_packages $lint_packages" ;;
*) die "usage: tests/setup.sh [build|test|compat|hosts|nfs|fuzz|lint]" ;;
esac

command -v dpkg-query >/dev/null ||
    die "this is not Debian. Install the equivalents of: $wanted"

# shellcheck disable=SC2046,SC2086 # the lists are meant to split into words
set -- $(missing $wanted)
[ $# -eq 0 ] || install_packages "$@"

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
