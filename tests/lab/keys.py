"""SSH key pairs."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Key:
    path: Path  # the private half; the public one is beside it, with .pub

    @staticmethod
    def generate(path: Path, kind: str = "ed25519", passphrase: str = "") -> "Key":
        size = ["-b", "2048"] if kind == "rsa" else []
        subprocess.run(["ssh-keygen", "-q", "-t", kind, *size, "-N", passphrase, "-C", "lab",
                        "-f", str(path)], stdin=subprocess.DEVNULL, check=True)
        return Key(path)

    @property
    def public(self) -> str:
        """`TYPE BASE64`, as known_hosts and authorized_keys want it."""
        return " ".join(Path(f"{self.path}.pub").read_text().split()[:2])
