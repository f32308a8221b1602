"""Checks that includes point one way: down the layers, and never in a cycle of modules."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A directory may include itself and the rows below its own. A subdirectory that has no row of its
# own belongs to its parent's.
LAYERS = [
    ["tui/packaging"],
    ["tui"],
    ["tui/cli"],
    ["tui/console", "tui/daemon"],
    ["views"],
    ["actions"],
    ["actions/repair"],
    ["actions/contain"],
    ["actions/stores"],
    ["actions/clients"],
    ["actions/brokers", "actions/messages"],
    ["actions/common"],
    ["actions/engine"],
    ["probes/watch", "probes/notify"],
    ["probes/history", "probes/messages"],
    ["probes/checks"],
    ["probes/kahadb"],  # Journal records contain OpenWire messages.
    ["probes/host", "probes/jolokia", "probes/openwire"],
    ["probes/link"],
    ["probes/model"],
    ["probes/config"],
    ["probes/base"],
]
RANK = {directory: rank for rank, row in enumerate(LAYERS) for directory in row}
REACH_A_BROKER = {"probes/link", "probes/kahadb", *LAYERS[RANK["probes/host"]]}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)


def layer_of(path: Path) -> str | None:
    return next((str(parent) for parent in path.parents if str(parent) in RANK), None)


def violation(layer: str, header: str, quoted: bool) -> str | None:
    """Why a file in `layer` may not include `header`, or None if it may."""
    if not quoted:
        uses_curses = re.search(r"curses|\bterm\.h", header) and layer != "tui/console"
        return "only tui/console may use curses" if uses_curses else None
    if header.startswith("themes/") or header == "tui/version.h":
        return None
    target = layer_of(Path(header))
    if not target:
        return "name a header by its path from the top of the project"
    if header.endswith("_write.h") and layer != target and not layer.startswith("actions/"):
        return "only actions/ may change a broker"
    if layer == "views" and target in REACH_A_BROKER:
        return "a view may not contact a broker"
    if target != layer and RANK[target] <= RANK[layer]:
        return f"{layer} may not depend on {target}"
    return None


def cycles(includes: dict[str, set[str]]) -> Iterator[str]:
    """Each cycle is reported and then broken, so that one run shows them all."""
    while True:
        try:
            TopologicalSorter(includes).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
            yield f"these modules include each other: {' -> '.join(cycle)}"
            includes[cycle[0]].remove(cycle[1])


def violations(root: Path) -> Iterator[str]:
    """A module is a `.c` file together with the `.h` file of the same name."""
    includes: dict[str, set[str]] = defaultdict(set)
    for top in ("tui", "views", "actions", "probes"):
        for path in sorted((root / top).rglob("*.[ch]")):
            name = path.relative_to(root)
            layer = layer_of(name)
            if not layer:
                yield f"{name}: its directory has no layer; add it to {Path(__file__).name}"
                continue
            for quote, header in INCLUDE.findall(path.read_text(encoding="utf-8")):
                if why := violation(layer, header, quote == '"'):
                    yield f"{name}: {header}: {why}"
                if quote == '"' and header != str(name.with_suffix(".h")):
                    includes[str(name.with_suffix(""))].add(header.removesuffix(".h"))
    yield from cycles(includes)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or None)
