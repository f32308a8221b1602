"""Lays out a folder like an unpacked ActiveMQ distribution, from Debian's jars."""

import subprocess
from pathlib import Path

from .brokerxml import KEY_STORE_PASSWORD, TEMPLATES, Site, activemq_xml, render
from .java import CHEAP_JVM, jar
from .jolokia import PASSWORD, USER
from .options import Options
from .workspace import make_dir, write_file

JARS = """
    activemq-broker activemq-client activemq-console activemq-jaas activemq-jdbc-store
    activemq-kahadb-store activemq-openwire-legacy activemq-protobuf activemq-spring activemq-stomp
    geronimo-j2ee-connector-1.5-spec geronimo-j2ee-management-1.1-spec geronimo-jacc_1.1_spec
    geronimo-jms_1.1_spec geronimo-jta-1.2-spec geronimo-annotation-1.3-spec hawtbuf
    jackson-annotations jackson-core jackson-databind commons-pool2 jasypt xpp3
    slf4j-api slf4j-log4j12 jcl-over-slf4j log4j-1.2
    spring3-aop spring3-beans spring3-context spring3-core spring3-expression xbean-spring
    jetty9-http jetty9-io jetty9-security jetty9-server jetty9-servlet jetty9-util
    jetty9-util-ajax servlet-api jolokia-core json-simple derbyclient
""".split()


def install(base: Path) -> None:
    """Write the parts that no option changes."""
    for folder in ("bin", "data", "lib", "tmp"):
        make_dir(base / folder)
    for name in JARS:
        (base / f"lib/{name}.jar").symlink_to(jar(name))
    (base / "bin/activemq.jar").symlink_to(jar("activemq-run"))
    write_file(base / "bin/activemq", (TEMPLATES / "activemq.sh").read_text(), 0o755)
    for name in ("log4j.properties", "jolokia-access.xml"):
        write_file(base / "conf" / name, (TEMPLATES / name).read_text())
    write_file(base / "conf/jetty-realm.properties", f"{USER}: {PASSWORD}, admin\n")
    write_file(base / "conf/credentials.properties", "activemq.username=system\n")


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
    jetty = path.with_name(site.jetty_xml)
    if options.jolokia == "absent":
        jetty.unlink(missing_ok=True)
    else:
        write_file(jetty, render("jetty.xml", port=site.ports.jolokia, name=site.name))
