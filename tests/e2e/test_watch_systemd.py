"""The shipped unit of `amqtop watch`, on a host under real systemd."""

import json
import re
import subprocess

import pytest

from lab import wait_until
from lab.amqtop import ROOT
from lab.jolokia import PASSWORD, USER
from lab.systemd import TIMEOUT, SystemdLab

pytestmark = [pytest.mark.long, pytest.mark.systemd]

UNIT = "amqtop-watch@ops"
CONFIG = f"""\
[pair lab]
brokers = mq-a, mq-b
user = {USER}
password_env = AMQ_PASSWORD
notify_command = cat >>$HOME/notices-$(touch /srv/open/written || echo protected)
[broker mq-a]
ssh = root@127.0.0.1
[broker mq-b]
ssh = none
jolokia = http://127.0.0.1:1/api/jolokia
"""
GET = ("bash -c 'exec 3<>/dev/tcp/127.0.0.1/9417; printf \"GET /status HTTP/1.0\\r\\n\\r\\n\" >&3; "
       "cat <&3'")


def install(amqtop, lab, host):
    """The program comes with this machine's libraries, where the host has none of that name."""
    def copy(source, path, mode):
        with open(source, "rb") as file:
            host.write(path, file.read(), mode)

    copy(amqtop.binary, "/usr/bin/amqtop", 0o755)
    copy(ROOT / "tui/packaging/amqtop-watch@.service", "/lib/systemd/system/amqtop-watch@.service",
         0o644)
    libraries = subprocess.run(["ldd", amqtop.binary], capture_output=True, text=True).stdout
    for library in re.findall(r"=> (?:/usr)?(/\S+)", libraries):
        if not (host.root / f"usr{library}").is_symlink() and not (
                host.root / f"usr{library}").exists():
            copy(library, f"/usr{library}", 0o644)
    host.write("/home/ops/.config/amqtop/config.ini", CONFIG)
    copy(lab.key.path, "/home/ops/.ssh/id_ed25519", 0o600)
    host.write("/home/ops/.ssh/known_hosts", f"127.0.0.1 {lab.host_key.public}\n")
    # LeakSanitizer needs ptrace, which the unit forbids.
    host.write(f"/etc/default/{UNIT}", f"OPTIONS=--listen 9417\nAMQ_PASSWORD={PASSWORD}\n"
               "ASAN_OPTIONS=detect_leaks=0\n", 0o600)
    host.run("chown -R ops: /home/ops; mkdir -m 777 /srv/open; systemctl daemon-reload")


def test_the_unit_watches_reloads_restarts_and_stops(amqtop):
    with SystemdLab() as lab:
        host = lab.a  # The hosts cannot reach each other, so mq-b is out of sight.
        host.install("unit")
        host.start()
        install(amqtop, lab, host)

        def journal(*options):
            return host.run(f"journalctl -o cat -u {UNIT} {' '.join(options)}")

        def show(name):
            return host.run(f"systemctl show --value -p {name} {UNIT}")

        def verdicts():
            lines = host.run("cat /home/ops/notices-protected", check=False).splitlines()
            return [each["verdict"] for each in map(json.loads, lines)
                    if each["event"] == "verdict"]

        def await_active():
            wait_until(lambda: '"role": "active"' in host.run(GET, check=False), "/status", TIMEOUT)

        assert host.run(f"systemd-analyze verify {UNIT}.service 2>&1 --man=no") == ""
        host.await_serving()
        host.run(f"systemctl enable --now {UNIT}")
        try:
            await_active()
            wait_until(verdicts, "a notice", TIMEOUT)
            assert "lab: unknown: " in journal("-p warning..warning")
            assert re.search(r"(?m)^amqtop \S+ watches 1 pair$", journal("-p info..info"))
            exposure = re.search(r"exposure level.*: ([\d.]+)",
                                 host.run(f"systemd-analyze security {UNIT}.service"))
            assert float(exposure[1]) < 2.5

            host.run(f"systemctl reload {UNIT}")
            wait_until(lambda: "reloaded" in journal(), "the reload", TIMEOUT)
            host.run(f"systemctl kill --kill-whom=main -s KILL {UNIT}")
            wait_until(lambda: show("NRestarts") == "1", "the restart", TIMEOUT)
            await_active()
            host.run(f"systemctl stop {UNIT}")
            assert (show("Result"), show("ExecMainStatus")) == ("success", "0")
            assert verdicts() == ["unknown"]
            assert '"at"' in host.run("runuser -l ops -c 'amqtop replay --json'")
        finally:
            print(journal())
