"""Work out the separator and the quoting of a delimited file from its first lines.

``csv.Sniffer`` and its kin go by how regularly a character occurs, which prose defeats.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from handful.errors import HandfulError
from handful.tables.cells import filled_texts, is_categorical, is_figure
from handful.tables.readers.header import MAX_TITLE_ROWS, count_known_names
from handful.tables.readers.splitting import NO_SEPARATOR, Dialect, Splitter
from handful.tables.source import Source
from handful.tables.table import SAMPLE_ROWS

_SEPARATORS = "\t;,|"
_SAMPLE_CHARS = 2**18
_SPELLED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


@dataclass(frozen=True)
class Attempt:
    """The first lines as one dialect reads them."""

    dialect: Dialect
    rows: list[list[str]]
    n_repaired: int

    @classmethod
    def of(cls, lines: Sequence[str], dialect: Dialect) -> "Attempt":
        splitter = Splitter(lines, dialect)
        rows = [cells for _, cells in splitter if "".join(cells).strip()]
        return cls(dialect, rows, len(splitter.repaired))

    @property
    def split_rows(self) -> list[list[str]]:
        return [cells for cells in self.rows if len(cells) > 1]

    @property
    def width(self) -> int:
        widths = Counter(map(len, self.split_rows))
        return max(widths, key=widths.__getitem__, default=1)

    @property
    def n_faults(self) -> int:
        width = self.width
        return self.n_repaired + sum(len(cells) != width for cells in self.rows)

    @property
    def is_tight(self) -> bool:
        """Whether most rows have a separator with no space after it, as punctuation would have."""
        rows = self.split_rows
        tight = sum(any(not cell.startswith(" ") for cell in cells[1:]) for cells in rows)
        return not self.dialect.padded and tight > 0.8 * len(rows)

    @property
    def n_names(self) -> int:
        """How many known column names the likeliest header has."""
        width = self.width
        top = enumerate(self.split_rows[:MAX_TITLE_ROWS])
        short = ((i, cells) for i, cells in top if max(map(len, cells)) < 40)
        counts = [
            (i, count_known_names(cells)) for i, cells in short if i == 0 or len(cells) == width
        ]
        return max((count for i, count in counts if i == 0 or count > 1), default=0)


def find_dialect(source: Source, *, tabular: bool) -> Attempt:
    """The best reading of the first lines. With one column, its separator is ``NO_SEPARATOR``.

    ``tabular`` says that the file's name promises a table, so that less evidence is needed.
    """
    lines, separator, quote = _first_lines(source), source.options.separator, source.options.quote
    declared = lines[0].strip().strip('"') if lines else ""
    if separator:
        return _best_quoting(lines, _character(separator, "--separator"), quote)
    if declared.lower().startswith("sep=") and len(declared) <= 5:
        return _best_quoting(lines, declared[4:] or "\t", quote)
    text = "".join(lines)
    attempts = [_best_quoting(lines, mark, quote) for mark in _SEPARATORS if mark in text]
    tables = [attempt for attempt in attempts if _is_table(attempt, tabular)]
    if not tables:
        return _best_quoting(lines, NO_SEPARATOR, quote)
    return max(tables, key=lambda attempt: (attempt.n_names, -attempt.n_faults / len(attempt.rows)))


def _first_lines(source: Source) -> list[str]:
    """Enough lines to judge a dialect by, ending outside quotes if they can."""
    lines: list[str] = []
    size = quotes = 0
    for line in source.lines():
        lines.append(line)
        size, quotes = size + len(line), quotes + line.count('"')
        enough = len(lines) >= SAMPLE_ROWS or (size >= _SAMPLE_CHARS and len(lines) >= 5)
        if (enough and quotes % 2 == 0) or len(lines) >= 4 * SAMPLE_ROWS:
            break
    return lines


def _character(given: str, flag: str) -> str:
    character = _SPELLED.get(given.lower(), given)
    if len(character) != 1 or character in "\r\n":
        raise HandfulError(f"{flag} takes one character, not {given!r}.")
    return character


def _best_quoting(lines: Sequence[str], separator: str, given_quote: str | None) -> Attempt:
    text = "".join(lines)
    dialects = [Dialect(separator, quote) for quote in _quotes(lines, separator, given_quote)]
    if separator not in "\t " and f"{separator} " in text:
        dialects += [replace(dialect, padded=True) for dialect in dialects]
    dialects += [replace(d, backslash=True) for d in dialects if d.quote and f"\\{d.quote}" in text]
    attempts = [Attempt.of(lines, dialect) for dialect in dialects]
    best = min(attempts, key=lambda attempt: attempt.n_faults)
    # An unusual dialect must mend most of the faults, not dodge a few by chance.
    if 2 * best.n_faults >= attempts[0].n_faults:
        best = attempts[0]
    padded = [[cell.startswith(" ") for cell in cells[1:] if cell] for cells in best.split_rows]
    if (
        padded
        and all(padded[0])
        and 2 * sum(map(all, padded[1:])) > len(padded)
        and separator != " "
    ):
        return Attempt.of(lines, replace(best.dialect, padded=True))
    return best


def _quotes(lines: Sequence[str], separator: str, given: str | None) -> list[str | None]:
    """The quote characters worth trying, the likeliest first."""
    if given:
        quote = None if given.lower() == "none" else _character(given, "--quote")
        if quote == separator:
            raise HandfulError("--separator and --quote must be different characters.")
        return [quote]
    if separator == '"':
        return [None]
    edge = re.escape(separator)
    double, single = (
        sum(bool(re.search(rf"(^|{edge}) *{mark}.*{mark}({edge}|\s*$)", line)) for line in lines)
        for mark in "\"'"
    )
    if single > 2 * double:
        return ["'", '"'] if 2 * single > len(lines) else ['"', "'"]
    # Many tab-separated files have no quoting. Those that have it double the quotes in a text.
    if separator in ("\t", NO_SEPARATOR) and not any('""' in line for line in lines):
        return ['"', None]
    return ['"']


def _is_table(attempt: Attempt, tabular: bool) -> bool:
    """Whether the separator parts columns, rather than clauses."""
    rows, separator = attempt.split_rows, attempt.dialect.separator
    if not rows:
        return False
    if attempt.n_names > 1 or (attempt.n_names and rows[0] is attempt.rows[0]):
        return True
    if len(attempt.rows[0]) == 1 and count_known_names(attempt.rows[0]) and not attempt.n_names:
        return attempt.n_faults == 1 and len(rows) > 2 and attempt.is_tight  # under a title
    edges = [filled_texts(rows, 0), filled_texts([cells[-1:] for cells in rows], 0)]
    labelled = any(is_categorical(edge) or all(map(is_figure, edge[1:] or ["-"])) for edge in edges)
    n_titles = min(attempt.rows.index(rows[0]), len(rows) // 3)
    share = len(rows) / (len(attempt.rows) - n_titles)
    if separator == "\t":
        return share > 0.6 or (labelled and len(rows) > 2)
    if not tabular:
        regular = share > 0.9 and attempt.n_faults - n_titles <= 0.2 * len(rows)
        return regular and attempt.is_tight and (labelled or len(rows) > 2)
    return share > 0.6 and (labelled or attempt.is_tight)
