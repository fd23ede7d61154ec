"""How much a file may ask of the machine. docs/files.md states these figures."""

from collections.abc import Iterable

from handful.errors import HandfulError
from handful.records import MAX_CLASSES

MAX_CELL_CHARS = 10_000_000
MAX_COLUMNS = 2_000
MAX_LABEL_CHARS = 300
MAX_JSON_DEPTH = 100
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_LOADED_BYTES = 2**30
"""For the formats that cannot be streamed: workbooks and JSON documents."""
MAX_SHEET_CELLS = 50_000_000
MAX_SPARSE_CELLS = 1_000_000
"""For a sheet that is nearly empty."""


def cell_too_long(place: str) -> HandfulError:
    return HandfulError(
        f"{place} is longer than the limit of {MAX_CELL_CHARS:,} characters. "
        "Shorten it, or check that the file is a table of texts."
    )


def check_columns(n_columns: int, name: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise HandfulError(
            f"{name} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Delete the columns and stray cells that you do not need, or check --separator."
        )


def most_cells(n_bytes: int) -> int:
    """The largest rectangle allowed to a sheet of ``n_bytes``. Each filled cell takes dozens."""
    return min(max(MAX_SPARSE_CELLS, n_bytes), MAX_SHEET_CELLS)


def check_sheet(n_cells: int, n_bytes: int, name: str) -> None:
    if n_cells > most_cells(n_bytes):
        raise HandfulError(
            f"A sheet in {name} spans more than its limit of {most_cells(n_bytes):,} cells. "
            "Delete stray cells far from the table (Ctrl+End finds the last), or save it as CSV."
        )


def check_label(label: str, n_classes: int, place: str) -> None:
    fix = "Check that --label-column names the right column."
    if len(label) > MAX_LABEL_CHARS:
        raise HandfulError(
            f"The label in {place} is longer than the limit of {MAX_LABEL_CHARS} characters. {fix}"
        )
    if n_classes > MAX_CLASSES:
        raise HandfulError(
            f"By {place} there are more than {MAX_CLASSES:,} different labels, the limit. {fix}"
        )


def check_loadable(name: str, size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise HandfulError(
            f"{name} holds {size / 2**20:,.0f} MiB, and the limit for a format that is loaded "
            f"whole is {MAX_LOADED_BYTES / 2**20:,.0f} MiB. Save it as CSV, JSON Lines or Parquet."
        )


def check_cells(row: Iterable[object], name: str, number: int) -> None:
    for cell in row:
        if isinstance(cell, str) and len(cell) > MAX_CELL_CHARS:
            raise cell_too_long(f"A cell in {name} row {number}")
