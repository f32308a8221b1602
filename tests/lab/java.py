"""Debian's Java runtime and jars."""

from pathlib import Path

from .errors import LabError
from .workspace import write_file

JAVA = Path("/usr/bin/java")

# Quick to start and light to run; without perf data nothing is written to /tmp either.
CHEAP_JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xss512k",
             "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]


def jar(name: str) -> Path:
    path = Path(f"/usr/share/java/{name}.jar")
    if not path.exists():
        raise LabError(f"{path} is missing: run tests/setup.sh test")
    return path


def non_dumpable_java(directory: Path) -> Path:
    """A launcher whose /proc/PID/fd is closed even to its own user.

    The kernel does that for a program that may be run but not read.
    """
    home = JAVA.resolve().parents[1]
    launcher = write_file(directory / "bin/java", JAVA.read_bytes(), 0o111)
    (directory / "lib").symlink_to(home / "lib")
    return launcher
