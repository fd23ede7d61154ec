"""Where the column names are in a grid of cells, if anywhere."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, median_high

from handful.errors import HandfulError, listing, note
from handful.tables import headings
from handful.tables.cells import (
    NumberedRow,
    Row,
    as_text,
    count_words,
    filled_texts,
    is_categorical,
    is_empty,
    is_figure,
)
from handful.tables.options import ReadOptions

MAX_TITLE_ROWS = 30
_CERTAIN_NAMES = headings.TEXT_WORDS | headings.LABEL_WORDS
_KNOWN_NAMES = (
    headings.TEXT_NAMES | headings.LABEL_NAMES | {n for pair in headings.PAIR_NAMES for n in pair}
)
_SURE = 3
_ASKS = re.compile(r"[?？؟:](\s*\([^()]*\)|\s*\*)?$|^Q\d")
_SURVEY_MARK = re.compile(r"\{.ImportId.:|Open-Ended Response$")


@dataclass(frozen=True)
class Header:
    number: int
    """The header's line or row; 0 if there is none."""
    cells: list[str]
    first_row: int
    """No data lies above this line or row."""


def find_header(sample: Sequence[NumberedRow], options: ReadOptions, name: str) -> Header:
    """Find the header among the first rows of the grid called ``name``, and note what it costs."""
    rows = {number: _texts(row) for number, row in sample if not all(map(is_empty, row))}
    if not rows:
        raise HandfulError(f"{name} is empty. Check that it was saved or exported in full.")
    numbers, grid = list(rows), list(rows.values())
    if options.header_row == 0:
        return Header(0, [], 1)
    if options.header_row is None:
        top, is_header = _find_top(numbers, grid, options, name)
        if top:
            note(f"{name}: the table starts in row {numbers[top]}; what is above it is skipped.")
        if not is_header:
            note(f"{name} has no header, so its columns are called column_1, column_2 and so on.")
            return Header(0, [], numbers[top])
    elif options.header_row in rows:
        top = numbers.index(options.header_row)
    else:
        raise HandfulError(f"{name} has nothing in row {options.header_row}. Check --header-row.")
    cells, last = grid[top], top + _count_subheaders(grid[top], grid[top + 1 :])
    if last > top:
        note(f"{name}: the header goes on to row {numbers[last]}, as in a survey's export.")
        cells = [cell or below for cell, below in zip(cells, grid[top + 1] + cells, strict=False)]
    return Header(numbers[top], cells, numbers[last] + 1)


def count_known_names(row: Row) -> int:
    return sum(headings.name_key(cell) in _KNOWN_NAMES for cell in _texts(row) if len(cell) < 40)


def _find_top(
    numbers: Sequence[int], grid: Sequence[list[str]], options: ReadOptions, name: str
) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    top = _count_titles(grid)
    if _count_subheaders(grid[top], grid[top + 1 :]):
        return top, True
    if (named := _find_named_row(grid, top, options)) is not None:
        return named, True
    if (evidence := _evidence(grid[top], grid[top + 1 :])) > 0:
        return top, True
    gaps = [i for i in range(1, len(grid[:MAX_TITLE_ROWS])) if numbers[i] > numbers[i - 1] + 1]
    for index in [0, *gaps[:1]]:  # a header that is narrow, or has full rows above it
        above = [cell for cells in grid[:index] for cell in cells]
        fits = len(grid[index]) >= len(grid[top]) and 2 * index < len(grid) and _is_short(above)
        if fits and _evidence(grid[index], grid[index + 1 :]) > 0:
            return index, True
    if evidence == 0:
        raise HandfulError(
            f"In {name}, row {numbers[top]} ({listing([cell[:40] for cell in grid[top]])}) could "
            f"be the column names or data. Pass --header-row {numbers[top]} if it is names, "
            "or --header-row 0 if not."
        )
    # With no header to mark the table's top, only an empty row sets a title apart from data.
    return top if top in gaps else 0, False


def _count_subheaders(header: Sequence[str], below: Sequence[list[str]]) -> int:
    """Survey tools put the questions, the choices or their own ids in rows under the names."""
    marked = [n for n, row in enumerate(below[:2], 1) if any(map(_SURVEY_MARK.match, row))]
    if marked or len(below) < 2:
        return max(marked, default=0)
    repeats = headings.name_key(header[0]) == headings.name_key(below[0][0])
    fills = not below[0][0] and any(b and not a for a, b in zip(header, below[0], strict=False))
    has_ids = all(_style(row[0] or "-")[0] and len(row[0]) < 40 for row in below[1:])
    return int(has_ids and header[0][-1:].isalpha() and (repeats or fills))


def _texts(row: Row) -> list[str]:
    return [as_text(cell).strip() for cell in row]


def _n_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _count_titles(grid: Sequence[list[str]]) -> int:
    """How many rows at the top are too narrow to be part of the table."""
    usual = median_high(map(_n_filled, grid))
    for index, cells in enumerate(grid[:MAX_TITLE_ROWS]):
        filled = _n_filled(cells)
        with_index = filled + (filled > 1 and not cells[0])  # which pandas leaves unnamed
        if with_index >= usual or filled > max(2, usual / 2):
            return index
    return 0


def _find_named_row(grid: Sequence[list[str]], top: int, options: ReadOptions) -> int | None:
    """The row that holds the most names that handful knows or the user gave."""
    given = {headings.name_key(name) for name in options.named_columns if not name.isdecimal()}
    one_column = max(map(_n_filled, grid)) == 1
    best, most = None, 0
    for index, cells in enumerate(grid[:MAX_TITLE_ROWS]):
        keys = _possible_names(cells, [row for row in grid if row != cells])
        known = sum(key in _KNOWN_NAMES or key in given for key in keys)
        certain = any(key in _CERTAIN_NAMES or key in given for key in keys)
        short = _is_short(cells)
        wider = _n_filled(cells) > max(map(_n_filled, grid[:index]), default=1)
        if index == top:
            fits = certain or short
        elif one_column:  # where no title stands out by its width
            fits = index <= 3 and (certain or index == 1)
        else:
            fits = (wider and certain) or (known >= 2 and short)
        if fits and known + certain > most:
            best, most = index, known + certain
    return best


def _possible_names(cells: Sequence[str], others: Sequence[Row]) -> list[str]:
    """The keys of ``cells``, without any that is a label in its column, as "question" may be."""
    keys = {
        column: headings.name_key(cell) for column, cell in enumerate(cells) if 0 < len(cell) < 200
    }
    if any(map(headings.is_bookkeeping, cells)) and _is_short(cells):
        return list(keys.values())
    known = {
        column: filled_texts(others, column) for column in keys if keys[column] in _KNOWN_NAMES
    }
    labels = [c for c, values in known.items() if cells[c] in values and _is_short(values)]
    return [key for column, key in keys.items() if column not in labels]


def _is_short(values: Sequence[str]) -> bool:
    return not any(map(_is_prose, values))


def _evidence(cells: Sequence[str], below: Sequence[Row]) -> int:
    """Positive if ``cells`` differ from their columns as names do, negative if they fit in."""
    filled = [cell for cell in cells if cell]
    if filled == [str(number) for number in range(len(filled))] and len(cells) > 1:
        return 1  # what pandas calls columns that have no names
    below = [row for row in below if row != cells]  # files joined end to end repeat their header
    columns = ((cell, filled_texts(below, index)) for index, cell in enumerate(cells) if cell)
    votes = [
        _vote(cell, values, is_sparse=2 * len(values) < len(below)) for cell, values in columns
    ]
    return max(sum(votes), 0) if _SURE in votes else sum(votes)


def _vote(cell: str, values: Sequence[str], *, is_sparse: bool) -> int:
    """Positive if ``cell`` names ``values`` ("age" above numbers), negative if it is one more."""
    if cell.casefold() in {value.casefold() for value in values}:
        return -1 if is_figure(cell) else -_SURE
    if is_figure(cell):
        return 0 if is_categorical(values) else -2
    if not values:
        return -1 if _is_prose(cell) and not cell.endswith("?") else 0
    if all(map(is_figure, values)):
        return _SURE
    if all(_style(value)[0] and len(value) < 40 for value in values):  # ids and dates
        return -1 if _style(cell)[0] else 2
    if not _is_prose(cell) and headings.mentions(cell, _KNOWN_NAMES | headings.OTHER_NAMES):
        return 1
    rarest = min(Counter(map(str.casefold, values)).values())
    if rarest > 2:
        return 1  # every other cell of its column keeps recurring
    n_words, usual = count_words(cell), median(map(count_words, values))
    if (is_categorical(values) and usual < 4) or (" " not in cell and n_words < 2 <= usual):
        return int(_style(cell) not in set(map(_style, values)))
    asks = _ASKS.search(cell) and 3 * len(list(filter(_ASKS.search, values))) < len(values)
    if asks or rarest > 1:
        return 0  # a survey's question, or a customer's
    return -1 if _is_prose(cell) or (2 * n_words >= usual > 0 and not is_sparse) else 0


def _style(cell: str) -> tuple[bool, bool, bool]:
    """Whether a cell has a digit, begins with a capital, and is a program's name for something."""
    is_identifier = re.fullmatch(r"\w*(_|[a-z][A-Z])\w*", cell) is not None
    return any(map(str.isdigit, cell)), cell[0].isupper(), is_identifier


def _is_prose(cell: str) -> bool:
    return count_words(cell) >= 4 or cell.endswith((".", "!", "?", "。", "！", "？"))
