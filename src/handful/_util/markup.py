"""Users' text in a terminal, a page or Markdown."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

# What a terminal obeys, and what reverses the text that follows.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters spelled out, but for line breaks and tabs."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def excerpt(text: str, width: int) -> str:
    """On one line, and cut to ``width`` characters."""
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """Rows as a table in plain text."""
    cells = [[printable(" ".join(str(cell).split())) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in cells
    )
    return "\n".join("  ".join(row).rstrip() for row in padded)


def as_markdown(value: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", printable(" ".join(str(value).split())))
