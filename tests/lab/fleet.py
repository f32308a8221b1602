"""One config file for several pairs."""

import re
from collections.abc import Mapping
from pathlib import Path


def fleet_config(path: Path, pairs: Mapping[str, Path]) -> Path:
    """Join configs from `Lab.config`, each under a name that its brokers' names then start with."""
    def renamed(name: str, config: Path) -> str:
        def rename(line: re.Match[str]) -> str:
            return line[0].replace("pair lab", f"pair {name}").replace("mq-", f"{name}-")
        return re.sub(r"(?m)^(\[|brokers = ).*", rename, config.read_text())

    path.touch(0o600)
    path.write_text("\n".join(renamed(name, config) for name, config in pairs.items()))
    return path
