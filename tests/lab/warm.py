"""Quicker starts, for a test that starts a broker many times."""

from .broker import Broker


def warm_up(broker: Broker) -> None:
    """Run a stopped broker once, and have its later JVMs map the classes that this one loaded."""
    env = broker.dir / "bin/env"
    usual = env.read_text()

    def use(flag: str) -> None:
        env.write_text(f'{usual}ACTIVEMQ_OPTS="$ACTIVEMQ_OPTS -Xlog:disable '
                       f'{flag}={broker.base}/tmp/classes.jsa"\n')

    use("-XX:ArchiveClassesAtExit")
    broker.start("active")
    broker.stop()
    use("-XX:SharedArchiveFile")
