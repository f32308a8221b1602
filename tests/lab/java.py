"""Debian's Java runtime and jars."""

from pathlib import Path

from .errors import LabError

JAVA = Path("/usr/bin/java")

# Quick to start and light to run; without perf data nothing is written to /tmp either.
CHEAP_JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xss512k"]


def jar(name: str) -> Path:
    path = Path(f"/usr/share/java/{name}.jar")
    if not path.exists():
        raise LabError(f"{path} is missing: run tests/setup.sh test")
    return path
