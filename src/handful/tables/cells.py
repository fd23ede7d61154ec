"""The value in one cell, and what it looks like."""

import base64
import datetime
import json
import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

Cell: TypeAlias = Any
"""A string in text formats; elsewhere also None, a number, a date, a list or a dict."""
Row: TypeAlias = Sequence[Cell]
NumberedRow: TypeAlias = tuple[int, Row]
"""A row and the number by which its owner would find it: its line, or its row in a sheet."""

NO_LABELS = "(none)"
"""How a cell without lists says that none of the labels applies."""

# Scripts that put no spaces between words: Thai and Lao, kana, Han.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"\W*[^\W\d_][^\d_/@]*")
_FIGURE = re.compile(r"[-+(]?[$€£]?\d[\d\s.,:/TZeE+-]*[%)]?")


def is_missing(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_empty(cell: Cell) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def is_nested(cell: Cell) -> bool:
    """Whether a cell holds objects. Label Studio's ``{"choices": [...]}`` is only a list."""
    if isinstance(cell, list | tuple):
        return any(map(is_nested, cell))
    return isinstance(cell, dict) and "choices" not in cell


def typed(cell: Cell) -> Cell:
    """A sheet stores every number as a float, but shows 7.0 as 7."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, tuple) and not any(";" in as_text(label) for label in cell):
        return "; ".join(map(as_text, cell)) or NO_LABELS  # a text's labels
    if isinstance(cell, bool | list | tuple | dict):
        return as_json(cell)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return base64.b64encode(cell).decode()
    return str(cell)


def as_json(value: object) -> str:
    """Standard JSON, in which NaN and the infinities are null."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=as_text)
    except ValueError:
        lenient = json.dumps(value, default=as_text)
        return as_json(json.loads(lenient, parse_constant=lambda _: None))


def is_figure(text: str) -> bool:
    """Whether ``text`` is a number, an amount, a date or a time."""
    return _FIGURE.fullmatch(text) is not None


def count_words(text: str) -> float:
    """Roughly how many words ``text`` has in any script. Codes, dates and addresses have none."""
    text = text[:1000]
    if unspaced := len(_UNSPACED.findall(text)):
        return max(unspaced / 2, len(text.split()))
    tokens = text.split()
    words = sum(_WORD.fullmatch(token) is not None for token in tokens)
    return words if 2 * words >= len(tokens) else 0


def filled_texts(rows: Sequence[Row], column: int) -> list[str]:
    """The values of one column that are not empty, as stripped text."""
    texts = (as_text(row[column]).strip() for row in rows if column < len(row))
    return [text for text in texts if text]


def is_categorical(values: Sequence[str]) -> bool:
    """Whether ``values`` are a few short ones that repeat, as labels are."""
    distinct = {value.casefold() for value in values}
    return bool(values) and 3 * len(distinct) <= 2 * len(values) and max(map(len, distinct)) <= 100
