"""Makes a broker's host of a copy of the Debian tree: accounts, sshd, sudo and an installation.

The installation at /opt/activemq is laid out like an unpacked distribution, with Debian's jars and
its copy of the stock bin/activemq. Debian's own package lies beside it, with no instance enabled.
"""

from pathlib import Path

from .brokerxml import Ports, Site, activemq_xml, render
from .debian import run_in
from .install import DEBIAN_JARS
from .java import CHEAP_JVM, JAVA
from .jolokia import PASSWORD, USER
from .keys import Key
from .options import Options
from .ports import LOOPBACK
from .workspace import make_dir, write_file

BASE = "/opt/activemq"
STORAGE = "/mnt/store"  # the store is its directory `kahadb`
PORTS = Ports(openwire=61616, stomp=61613, jolokia=8161)

# The unit that most how-tos give.
FORKING_UNIT = f"""\
[Unit]
Description=Apache ActiveMQ
After=network.target remote-fs.target
[Service]
Type=forking
User=activemq
Group=activemq
ExecStart={BASE}/bin/activemq start
ExecStop={BASE}/bin/activemq stop
Restart=always
[Install]
WantedBy=multi-user.target
"""

# The two lines that docs/access.md asks for.
SUDOERS = """\
ops ALL=(activemq) NOPASSWD: /bin/sh
ops ALL=(root) NOPASSWD: /usr/bin/systemctl
"""

UNWANTED_UNITS = """
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer
    e2scrub_reap.service fstrim.timer getty.target console-getty.service systemd-firstboot.service
""".split()


def provision(root: Path, name: str, login: Key, host_key: Key) -> None:
    """`root` and `ops` log in with `login`. No broker is configured yet, and none starts."""
    write_file(root / "etc/hostname", f"{name}\n")
    write_file(root / "etc/hosts", f"127.0.0.1 localhost {name}\n")
    write_file(root / "etc/resolv.conf", "")
    write_file(root / "etc/machine-id", "")
    write_file(root / "etc/sudoers.d/ops", SUDOERS, 0o440)
    write_file(root / "etc/ssh/lab_host_key", host_key.path.read_bytes(), 0o600)
    write_file(root / "etc/ssh/lab_authorized_keys", f"{login.public}\n")
    write_file(root / "etc/ssh/sshd_config.d/lab.conf",
               "HostKey /etc/ssh/lab_host_key\nAuthorizedKeysFile /etc/ssh/lab_authorized_keys\n")
    for unit in UNWANTED_UNITS:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    _install(root)
    run_in(root, f"useradd -m -s /bin/sh -p '*' ops; mkdir -p {STORAGE}\n"
                 f"chown -R activemq:activemq {BASE} {STORAGE}")


def configure(root: Path, name: str, options: Options = Options(), listen: str = LOOPBACK) -> None:
    """Write the XML of /opt/activemq. Its transports and its Jolokia listen on `listen`."""
    conf = root / BASE[1:] / "conf"
    xml = activemq_xml(Site(name, PORTS, STORAGE, None, JAVA), options)
    jetty = render("jetty.xml", port=PORTS.jolokia, name=name)
    write_file(conf / "activemq.xml", xml.replace(LOOPBACK, listen))
    write_file(conf / "jetty.xml", jetty.replace(LOOPBACK, listen))


def _install(root: Path) -> None:
    base = root / BASE[1:]
    for directory in ("bin", "data", "lib", "tmp"):
        make_dir(base / directory)
    for jar in DEBIAN_JARS:
        if (root / f"usr/share/java/{jar}.jar").exists():
            (base / f"lib/{jar}.jar").symlink_to(f"/usr/share/java/{jar}.jar")
    (base / "bin/activemq.jar").symlink_to("/usr/share/java/activemq-run.jar")
    # Debian has patched its own paths into the stock script.
    script = (root / "usr/bin/activemq").read_text()
    for debians, stock in [("/usr/share/activemq/activemq-options", "$ACTIVEMQ_HOME/bin/env"),
                           ("/usr/share/activemq", BASE), ("/var/lib/activemq", BASE),
                           ("/run/activemq.pid", "$ACTIVEMQ_DATA/activemq.pid")]:
        script = script.replace(f'"{debians}"', f'"{stock}"')
    write_file(base / "bin/activemq", script, 0o755)
    write_file(base / "bin/env", f'ACTIVEMQ_OPTS="-Xms32m -Xmx256m {" ".join(CHEAP_JVM)}"\n'
               # `bin/activemq stop` finds the broker by its performance data, and stops it by JMX.
               'ACTIVEMQ_SUNJMX_START="-XX:+UsePerfData -Dcom.sun.management.jmxremote"\n'
               "ACTIVEMQ_OUT=/dev/null\nACTIVEMQ_KILL_MAXSECONDS=30\n")
    write_file(base / "conf/log4j.properties", render("log4j.properties"))
    write_file(base / "conf/jolokia-access.xml", render("policies/any-origin.xml"))
    write_file(base / "conf/jetty-realm.properties", f"{USER}: {PASSWORD}, admin\n")
    write_file(base / "conf/credentials.properties", "activemq.username=system\n")
