"""Draws a terminal's screen as an SVG image.

Bars and borders are drawn as shapes, and each word is placed on its cells, so the picture looks the
same in whatever monospace font the reader has.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from xml.sax.saxutils import escape

WIDTH, HEIGHT, MARGIN = 8, 18, 12  # of a cell, and around the screen, in pixels
FOREGROUND, BACKGROUND = "d0d0d0", "16181d"
FONT = 'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="13.3"'
BARS = "▁▂▃▄▅▆▇█"
# Each path starts from the top left corner of its cell.
BORDERS = {
    "─": "m0 9h8", "│": "m4 0v18", "┤": "m4 0v18m0-9h-4", "┴": "m0 9h8m-4 0v-5",
    "╭": "m8 9q-4 0-4 4v5", "╮": "m0 9q4 0 4 4v5", "╰": "m8 9q-4 0-4-4v-5", "╯": "m0 9q4 0 4-4v-5",
}
SQUARES = {"■": "m1 6h6v6h-6z", "·": "m3 8h2v2h-2z"}
FILLS = SQUARES | {bar: f"m0 {HEIGHT}h{WIDTH}v-{HEIGHT * eighths / 8:g}h-{WIDTH}z"
                   for eighths, bar in enumerate(BARS, 1)}
WORD = re.compile(f"[^ {''.join(BORDERS | FILLS)}]+")


def _runs(screen: Any) -> Iterator[tuple[int, int, str, str, str, bool]]:
    """Gives x and y in pixels, the text, both colours and boldness, for each run of one style."""
    for row in range(screen.lines):
        cells = [screen.buffer[row][column] for column in range(screen.columns)]
        x = MARGIN
        for (fg, bg, bold), run in groupby(cells, lambda cell: (cell.fg, cell.bg, cell.bold)):
            text = "".join(cell.data for cell in run)
            yield (x, MARGIN + row * HEIGHT, text, FOREGROUND if fg == "default" else fg,
                   BACKGROUND if bg == "default" else bg, bold)
            x += len(text) * WIDTH


def svg_of(screen: Any, title: str) -> str:
    """`screen` is a pyte.Screen, whose colours are from the palette of 256."""
    backgrounds, words = [], []
    borders: dict[str, str] = defaultdict(str)
    fills: dict[str, str] = defaultdict(str)
    for x, y, text, fg, bg, bold in _runs(screen):
        if bg != BACKGROUND:
            backgrounds.append(f'<rect x="{x}" y="{y}" width="{len(text) * WIDTH}" '
                               f'height="{HEIGHT}" fill="#{bg}"/>')
        for column, character in enumerate(text):
            for shapes, paths in ((BORDERS, borders), (FILLS, fills)):
                if character in shapes:
                    paths[fg] += f"M{x + column * WIDTH} {y}{shapes[character]}"
        weight = ' font-weight="bold"' if bold else ""
        words += [f'<text x="{x + word.start() * WIDTH}" y="{y + HEIGHT - 5}" fill="#{fg}"{weight} '
                  f'textLength="{len(word[0]) * WIDTH}">{escape(word[0])}</text>'
                  for word in WORD.finditer(text)]
    width, height = screen.columns * WIDTH + 2 * MARGIN, screen.lines * HEIGHT + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {FONT}>',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#{BACKGROUND}"/>',
        '<g shape-rendering="crispEdges">', *backgrounds,
        *(f'<path fill="#{colour}" d="{path}"/>' for colour, path in fills.items()), "</g>",
        *(f'<path fill="none" stroke="#{colour}" d="{path}"/>' for colour, path in borders.items()),
        *words, "</svg>\n"])
