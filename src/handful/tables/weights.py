"""From a column's cells to survey weights."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from handful.errors import HandfulError
from handful.records import Floats, Mask
from handful.tables.cells import Cell, as_text

_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_weights(
    cells: Sequence[Cell],
    needed: Mask,
    column: str,
    place: Callable[[int], str] = "position {}".format,
) -> Floats:
    """A number of 0 or more for each row. One with no text is not ``needed``, and gets 0."""
    texts = [as_text(cell).strip() for cell in cells]
    with_commas = [text for text in texts if "," in text]
    if with_commas and all(map(_MAY_BE_THOUSANDS.fullmatch, with_commas)):
        raise HandfulError(
            f"In {column!r}, the comma of {with_commas[0]!r} could mark decimals or thousands. "
            "Write the weights with a decimal point, and no separator of thousands."
        )
    weights = np.zeros(len(texts))
    for row in np.flatnonzero(needed):
        try:
            weights[row] = float(texts[row].replace(",", "."))
        except ValueError:
            weights[row] = math.nan
        if not 0 <= weights[row] < math.inf:
            raise HandfulError(
                f"{column!r} has {texts[row]!r} at {place(int(row))}, which has a text. Give "
                "every such row a weight of 0 or more."
            )
    return weights
