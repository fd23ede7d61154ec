"""SPSS data files."""

from collections.abc import Iterator
from typing import Any

from handful.errors import require
from handful.tables import limits
from handful.tables.cells import NumberedRow, is_missing, typed
from handful.tables.source import Source
from handful.tables.table import Table


def read_spss(source: Source) -> Table:
    """A code that has a value label is read as that label, and a missing value as empty."""
    columns, about = load(source)
    limits.check_columns(len(columns), source.name)
    labels = [about.variable_value_labels.get(name, {}) for name in columns]

    def rows() -> Iterator[NumberedRow]:
        for number, row in enumerate(zip(*columns.values(), strict=True), 1):
            cells = (named.get(cell, cell) for named, cell in zip(labels, row, strict=True))
            yield number, [None if is_missing(cell) else typed(cell) for cell in cells]

    titles = {name: title for name, title in about.column_names_to_labels.items() if title}
    return Table(source, "sav", tuple(columns), rows, "case", titles=titles)


def load(source: Source, *, user_missing: bool = False) -> tuple[dict[str, list[Any]], Any]:
    """Each variable's values, and what the file says about them."""
    pyreadstat = require("pyreadstat", extra="spss", purpose=f"{source.name}, an SPSS file,")
    limits.check_loadable(source.name, source.path.stat().st_size)
    try:
        with source.path.open("rb") as file:
            columns, about = pyreadstat.read_sav(
                file, output_format="dict", user_missing=user_missing
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise source.damaged(error) from error
    return columns, about
