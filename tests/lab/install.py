"""Lays out a directory like an unpacked ActiveMQ distribution."""

import shutil
import subprocess
from pathlib import Path

from .brokerxml import KEY_STORE_PASSWORD, TEMPLATES, Site, activemq_xml, render
from .errors import LabError
from .java import CHEAP_JVM, jar
from .jolokia import PASSWORD, USER
from .options import Options
from .release import RELEASE
from .workspace import make_dir, write_file

DEBIAN_JARS = """
    activemq-broker activemq-client activemq-console activemq-jaas activemq-jdbc-store
    activemq-kahadb-store activemq-openwire-legacy activemq-protobuf activemq-spring activemq-stomp
    geronimo-j2ee-connector-1.5-spec geronimo-j2ee-management-1.1-spec geronimo-jacc_1.1_spec
    geronimo-jms_1.1_spec geronimo-jta-1.2-spec geronimo-annotation-1.3-spec hawtbuf
    jackson-annotations jackson-core jackson-databind commons-pool2 jasypt xpp3
    slf4j-api slf4j-log4j12 jcl-over-slf4j log4j-1.2
    spring3-aop spring3-beans spring3-context spring3-core spring3-expression xbean-spring
    jetty9-http jetty9-io jetty9-security jetty9-server jetty9-servlet jetty9-util
    jetty9-util-ajax servlet-api jolokia-core json-simple
""".split()


def install(base: Path) -> None:
    """Write the parts that no option changes."""
    for directory in ("bin", "data", "lib", "tmp"):
        make_dir(base / directory)
    if RELEASE.fetched:
        _copy_jars(RELEASE.fetched, base)
    else:
        _link_debian_jars(base)
    (base / "lib/derbyclient.jar").symlink_to(jar("derbyclient"))
    write_file(base / "bin/activemq", (TEMPLATES / "activemq.sh").read_text(), 0o755)
    write_file(base / "conf" / RELEASE.log_settings, render(RELEASE.log_settings))
    write_file(base / "conf/jetty-realm.properties", f"{USER}: {PASSWORD}, admin\n")
    write_file(base / "conf/credentials.properties", "activemq.username=system\n")


def _link_debian_jars(base: Path) -> None:
    for name in DEBIAN_JARS:
        (base / f"lib/{name}.jar").symlink_to(jar(name))
    (base / "bin/activemq.jar").symlink_to(jar("activemq-run"))


def _copy_jars(home: Path, base: Path) -> None:
    """Links would not do: the service account may have no way into the checkout."""
    if not (home / "recipe").exists():
        raise LabError(f"{home} is missing: run tests/compat/fetch.sh {home.name}")
    for source in home.glob("*/*.jar"):
        shutil.copyfile(source, base / source.relative_to(home)).chmod(0o644)


def write_env(base: Path, options: Options, java: Path) -> None:
    write_file(base / "bin/env", render("env", java=java, heap=options.heap_mb,
                                        flags=" ".join(CHEAP_JVM), timezone=options.timezone))


def write_certificate(conf: Path) -> None:
    def openssl(words: str, given: bytes = b"") -> bytes:
        return subprocess.run(["openssl", *words.split()], input=given, capture_output=True,
                              check=True).stdout

    both = openssl("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 2 "
                   "-subj /CN=lab -addext subjectAltName=IP:127.0.0.1")
    write_file(conf / "broker.pem", openssl("x509", both))
    key_store = openssl(f"pkcs12 -export -passout pass:{KEY_STORE_PASSWORD} "
                        f"-in {conf}/broker.pem -inkey /dev/stdin", both)
    write_file(conf / "broker.p12", key_store)


def write_xml(path: Path, site: Site, options: Options) -> None:
    if "ssl" in options.openwire_scheme and not path.with_name("broker.pem").exists():
        write_certificate(path.parent)
    write_file(path, activemq_xml(site, options))
    write_file(path.with_name("jolokia-access.xml"),
               render(f"policies/{options.policy or RELEASE.policy}.xml"))
    jetty = path.with_name(site.jetty_xml)
    if options.jolokia == "absent":
        jetty.unlink(missing_ok=True)
    else:
        server = RELEASE.agent_xml if options.jolokia == "agent" else RELEASE.jetty_xml
        write_file(jetty, render(server, port=site.ports.jolokia, name=site.name, user=USER,
                                 password=PASSWORD))
