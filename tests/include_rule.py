"""Checks that includes point one way, from the screen down to `base`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and the rows below its own.
LAYERS = [
    ["tui/packaging"],
    ["tui"],
    ["views"],
    ["actions"],
    ["actions/repair"],
    ["actions/contain"],
    ["actions/stores"],
    ["actions/brokers", "actions/messages"],
    ["actions/common"],
    ["actions/engine"],
    ["probes/watch"],
    ["probes/history"],
    ["probes/checks"],
    ["probes/kahadb"],  # its records hold OpenWire
    ["probes/host", "probes/jolokia", "probes/openwire"],
    ["probes/link"],
    ["probes/model"],
    ["probes/config"],
    ["probes/base"],
]
RANK = {folder: rank for rank, row in enumerate(LAYERS) for folder in row}
REACH_A_BROKER = {"probes/link", "probes/kahadb", *LAYERS[RANK["probes/host"]]}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


def objection(folder: str, header: str, quoted: bool) -> str | None:
    """Why a file in `folder` may not include `header`, if it may not."""
    if not quoted:
        draws = re.search(r"curses|\bterm\.h", header)
        return "only tui/ may use curses" if draws and folder != "tui" else None
    target = str(Path(header).parent)
    if header.endswith(".inc") and target in (folder, "themes"):
        return None
    if target not in RANK:
        return "name headers by their path from the top of the project"
    if header.endswith("_write.h") and folder != target and not folder.startswith("actions/"):
        return "only actions/ may change a broker"
    if folder == "views" and target in REACH_A_BROKER:
        return "a view may not reach a broker"
    if target != folder and RANK[target] <= RANK[folder]:
        return f"{folder} may not depend on {target}"
    return None


def breaches(root: Path) -> Iterator[str]:
    for top in ("tui", "views", "actions", "probes"):
        for path in sorted((root / top).rglob("*.[ch]")):
            name = path.relative_to(root)
            if str(name.parent) not in RANK:
                yield f"{name}: its folder has no layer; add it to {Path(__file__).name}"
                continue
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                found = INCLUDE.match(line)
                if found and (why := objection(str(name.parent), found[2], found[1] == '"')):
                    yield f"{name}:{number}: {found[2]}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or None)
