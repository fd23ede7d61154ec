"""Shares as rows: for a terminal, a delimited file or a workbook."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

from handful._util.markup import aligned
from handful.figures.groups import JOINT
from handful.figures.shares import Shares
from handful.reports import wording
from handful.reports.shares_chart import write_chart
from handful.tables.writers.small import add_sheet, as_delimited

WHOLE = "(all)"
_COLUMNS = ("label", "share", "low", "high", "rows", "audit_rows", "thin")
_CHANGES = ("label", "group", "against", "difference", "low", "high", "verdict", "more_rows")
_PERCENTAGES = ("share", "difference", "low", "high")
_WIDTHS = {"text": 100, "": 120, **dict.fromkeys((*_PERCENTAGES, *_COLUMNS[4:], "more_rows"), 13)}


def as_rows(shares: Shares) -> Iterator[list[Any]]:
    """A header, then a row for each label and net of the pool and of each group."""
    by, start = JOINT.join(shares.by), 0 if shares.groups else 1
    stop = None if shares.effective_rows else -1
    yield [f"{by}_group" if by in _COLUMNS else by, *_COLUMNS, "effective_rows"][start:stop]
    for name, cell in ((WHOLE, shares), *shares.groups.items()):
        base = [cell.rows, cell.audit_rows, cell.thin, cell.effective_rows]
        for label, net, each in wording.lines_of(cell):
            figures = _rounded(each.share, each.interval)
            yield [name, wording.title_of(label, net=net) if net else label, *figures, *base][
                start:stop
            ]


def in_words(shares: Shares) -> str:
    """What ``handful shares`` prints."""
    parts = [
        [aligned(list(_as_lines(shares)))],
        wording.footnotes(shares),
        wording.findings(shares),
    ]
    for label, quotes in shares.quotes.items():
        parts.append([str(label), *(f"  > {' '.join(each.text.split())}" for each in quotes)])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _as_lines(shares: Shares) -> Iterator[list[str]]:
    start, audited = 0 if shares.groups else 1, shares.audit_rows is not None
    header = [JOINT.join(shares.by), "rows", "audited" * audited, "label", "share"]
    yield [*header, "95% interval" * audited][start:]
    for name, cell in ((WHOLE, shares), *shares.groups.items()):
        base = [name, f"{cell.rows:,}", f"{cell.audit_rows:,}" if audited else ""]
        for label, net, each in wording.lines_of(cell):
            interval = "{:.1%} to {:.1%}".format(*each.interval) if each.interval else ""
            share = f"{each.share:.1%}{'*' * cell.thin}"
            yield [*base, wording.title_of(label, net=net), share, interval][start:]
            base = ["", "", ""]


def write_delimited(shares: Shares, file: BinaryIO, separator: str) -> None:
    text = as_delimited(as_rows(shares), separator)
    # Without the byte order mark, Excel does not read UTF-8.
    file.write(text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


def write_workbook(shares: Shares, file: BinaryIO) -> None:
    """What the report's page holds, a sheet for each part."""
    import xlsxwriter

    changes = [
        [
            wording.title_of(x.label, net=x.net),
            x.group,
            x.against or "the rest",
            *_rounded(x.difference, x.interval),
            x.verdict,
            x.more_rows,
        ]
        for x in shares.changes
    ]
    quotes = [
        [label, each.text, "a person" if each.labelled else "the model"]
        for label, own in shares.quotes.items()
        for each in own
    ]
    told = [*wording.findings(shares), "", "How the figures were made", *wording.method(shares)]
    write_chart(shares, chart := io.BytesIO(), "png")
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        add = partial(add_sheet, book, widths=_WIDTHS, percentages=_PERCENTAGES)
        header, *rows = as_rows(shares)
        add("shares", header, rows).write_column(0, len(header) + 1, wording.footnotes(shares))
        add("in words", [""], [[line] for line in told])
        if changes:
            add("changes", _CHANGES, changes)
        if quotes:
            add("quotes", ("label", "text", "coded by"), quotes)
        book.add_worksheet("chart").insert_image(0, 0, "shares.png", {"image_data": chart})


def _rounded(figure: float, interval: Iterable[float | None] | None) -> list[float | None]:
    return [each and round(each, 4) for each in (figure, *(interval or (None, None)))]
