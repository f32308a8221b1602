"""What `make dist` and `make rpm` give, installed in a root whose only library is glibc 2.28."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from lab import Lab, Unavailable
from lab.accounts import is_root
from lab.amqtop import ROOT
from lab.watcher import Watcher
from lab.workspace import make_dir, write_file
from message_actions import fill, saved_numbers
from screen import Screen
from ssh_site import teapot
from test_install import run

pytestmark = pytest.mark.long

TOOLCHAIN = ROOT / "build/dist/toolchain"
SYSROOT = TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot"
# Where each kind of system keeps its terminfo and its CA certificates.
SYSTEMS = {"debian": ("lib/terminfo", "etc/ssl/certs/ca-certificates.crt"),
           "rhel": ("usr/share/terminfo", "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem")}
# amqtop needs OpenSSH's client. This machine's runs with libraries that amqtop cannot find.
SSH_LAUNCHER = """
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    char *all[256] = {"/ssh/ld-linux-x86-64.so.2", "--library-path", "/ssh", "/ssh/NAME"};
    memcpy(all + 4, words + 1, (count - 1) * sizeof *words);
    return execv(all[0], all);
}"""


@pytest.fixture(scope="module")
def built():
    if not is_root() or not shutil.which("micromamba"):
        raise Unavailable("needs root and micromamba")
    run("make", "-s", "rpm")
    (archive,), (rpm,) = ((ROOT / "build").glob(f"amqtop-*.{kind}") for kind in ("tar.gz", "rpm"))
    return archive, rpm


@pytest.fixture(scope="module")
def lab(built):
    with Lab() as pair:
        yield pair


def make_root(root):
    shutil.copytree(SYSROOT / "lib64", root / "lib64", symlinks=True)
    shutil.copytree(SYSROOT / "usr/lib/locale/C.utf8", root / "usr/lib/locale/C.utf8")
    write_file(root / "etc/passwd", "root:x:0:0::/root:/bin/sh\n")
    write_file(root / "etc/nsswitch.conf", "passwd: files\nhosts: files\n")
    write_file(root / "etc/hosts", "127.0.0.1 localhost only-in-this-root\n")
    make_dir(root / "ssh")
    compiler = TOOLCHAIN / "bin/x86_64-conda-linux-gnu-gcc"
    for name in ("ssh", "ssh-keygen"):
        for path in [f"/usr/bin/{name}", *re.findall(r"/\S+", run("ldd", f"/usr/bin/{name}"))]:
            shutil.copy(path, root / "ssh")
        subprocess.run([compiler, "-xc", "-", "-o", make_dir(root / "usr/bin") / name],
                       input=SSH_LAUNCHER.replace("NAME", name), text=True, check=True)


@pytest.fixture(params=SYSTEMS)
def system(request, built, lab, amqtop, tmp_path):
    """Makes `amqtop` run in such a root. Gives the path for the root's CA certificates."""
    root, (archive, rpm) = tmp_path / "root", built
    terminfo, certificates = SYSTEMS[request.param]
    make_root(root)
    entry, = Path("/lib/terminfo").glob("*/tmux-256color")
    shutil.copy(entry, make_dir(root / terminfo / "t"))
    if request.param == "rhel":
        prefix = "usr"
        run("rpm", "--root", root, "--install", "--nodeps", rpm)
    else:
        prefix = "usr/local"
        run("tar", "-xf", archive, "-C", make_dir(root / prefix), "--strip-components=1",
            "--no-overwrite-dir")
    share = root / prefix / "share"
    assert all(list(share.glob(name)) for name in [
        "man/man1/amqtop.1*", "bash-completion/completions/amqtop", "zsh/site-functions/_amqtop",
        *(f"doc/amqtop/licences/{library}_*" for library in
          "cjson curl expat inih libmicrohttpd libssh2 ncurses openssl sqlite zlib".split())])

    steps = [shlex.join(["mount", "--rbind", str(path), str(make_dir(Path(f"{root}{path}")))])
             for path in ("/dev", "/proc", lab.dir, amqtop.home.parent)]
    steps.append(f'exec unshare --root={shlex.quote(str(root))} /{prefix}/bin/amqtop "$@"')
    script = f'#!/bin/sh\nexec unshare --mount sh -c {shlex.quote(" && ".join(steps))} sh "$@"\n'
    amqtop.binary = write_file(tmp_path / "amqtop", script, 0o755)
    return root / certificates


def test_status_the_console_a_purge_and_the_metrics(amqtop, lab, system):
    broker = lab.a.broker
    by_name = {"jolokia": broker.jolokia.url.replace("127.0.0.1", "only-in-this-root"),
               "jolokia_via": "direct",
               "transport": f"tcp://only-in-this-root:{broker.ports.openwire}"}
    config = lab.config(a=by_name, allow="purge")
    assert amqtop.status_when(config, "healthy").roles == {"mq-a": "active", "mq-b": "standby"}

    fill(broker, "orders", 20)
    with Screen(amqtop) as screen:
        screen.start("--config", config)
        screen.wait_for("HEALTHY", "─", "orders")

    purged = amqtop.act(config, "purge", "orders", "--confirm", "orders")
    assert purged.code == 0, purged
    backup, = amqtop.state_home.glob("amqtop/lab/purge-*")
    assert saved_numbers(backup) == list(range(1, 21))
    assert broker.jolokia.depths()["orders"] == 0

    with Watcher(amqtop, config, "--listen", "0") as watcher:
        assert 'pair="lab"' in watcher.get("/metrics")


def test_it_trusts_the_systems_certificates(amqtop, lab, system, tmp_path):
    with teapot(tmp_path) as port:
        config = lab.config(a={"jolokia": f"https://localhost:{port}/", "jolokia_via": "direct"})
        assert "untrusted certificate" in amqtop.run("doctor", "--config", config).stdout
        write_file(system, (tmp_path / "ca.pem").read_text())
        assert "418" in amqtop.run("doctor", "--config", config).stdout
