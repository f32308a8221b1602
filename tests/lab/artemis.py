"""A JVM with the command line of Artemis. Debian has no Artemis, so no broker runs in it."""

from pathlib import Path

from .accounts import service_account
from .brokerxml import TEMPLATES
from .java import CHEAP_JVM, JAVA
from .subreaper import Subreaper
from .waiting import wait_until
from .workspace import write_file


def start_artemis(subreaper: Subreaper, instance: Path) -> int:
    """Return its pid."""
    account = service_account()
    source = write_file(instance / "Artemis.java", (TEMPLATES / "Artemis.java").read_text())
    write_file(instance / "etc/broker.xml", '<configuration xmlns="urn:activemq"/>\n')
    account.take(instance)
    # Debian's runtime has the compiler's module, though not the javac command.
    subreaper.run([JAVA, *CHEAP_JVM, "-m", "jdk.compiler/com.sun.tools.javac.Main",
                   "-d", instance / "lib", source], account)
    output = instance / "artemis.out"
    pid = subreaper.spawn(
        [JAVA, "-Xmx16m", *CHEAP_JVM, "-classpath", instance / "lib", f"-Dartemis.home={instance}",
         f"-Dartemis.instance={instance}", f"-Dartemis.instance.etc={instance}/etc",
         "org.apache.activemq.artemis.boot.Artemis", "run"], output, account)
    wait_until(lambda: output.exists() and "running" in output.read_text(), "the Artemis JVM")
    return pid
