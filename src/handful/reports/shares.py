"""Writing shares to a file of any kind, and the page to send on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from handful._util.outputs import staged
from handful.errors import HandfulError, note
from handful.figures.shares import Share, Shares
from handful.records import Label
from handful.reports import wording
from handful.reports.pages import render
from handful.reports.shares_chart import write_chart
from handful.reports.shares_tables import write_delimited, write_workbook
from handful.tables.cells import as_json
from handful.task.codebook import Codebook

KINDS = ("html", "xlsx", "csv", "tsv", "json", "png", "svg", "pdf")
_MAX_PANELS, _MAX_BARS, _MAX_GROUPS_IN_TABLE = 12, 24, 120


def format_of(path: Path) -> str:
    if (kind := path.suffix.lower().removeprefix(".")) not in KINDS:
        raise HandfulError(f"The name {path} must end in one of .{', .'.join(KINDS)}.")
    return kind


def save_shares(shares: Shares, path: Path, *, title: str, codebook: Codebook) -> None:
    with staged(path) as draft, draft.open("wb") as file:
        write_shares(shares, file, format_of(path), title=title, codebook=codebook)
    note(f"Wrote the shares to {path}.")


def write_shares(
    shares: Shares, file: BinaryIO, kind: str, *, title: str, codebook: Codebook
) -> None:
    """``kind`` is one of ``KINDS``. The page has the ``title``, and the codebook's definitions."""
    if kind == "html":
        file.write(_page(shares, title, codebook).encode(errors="replace"))
    elif kind == "json":
        file.write(as_json(shares.to_json()).encode(errors="replace") + b"\n")
    elif kind == "xlsx":
        write_workbook(shares, file)
    elif kind in ("csv", "tsv"):
        write_delimited(shares, file, "," if kind == "csv" else "\t")
    else:
        write_chart(shares, file, kind)


@dataclass(frozen=True)
class _Cell:
    group: str
    share: float
    low: float
    high: float
    thin: bool
    mark: str  # an arrow, for a real difference from the month before or from the rest


@dataclass(frozen=True)
class _Line:
    """A label or a net: its share of all texts, and of each group."""

    title: str
    net: bool
    has_parent: bool
    whole: _Cell
    cells: list[_Cell]


def _page(shares: Shares, title: str, codebook: Codebook) -> str:
    real = {(x.label, x.net, x.group): x.difference for x in shares.changes if x.significant}
    largest = sorted(shares.groups, key=lambda x: -shares.groups[x].rows)[:_MAX_GROUPS_IN_TABLE]
    groups = {name: own for name, own in shares.groups.items() if name in largest}
    are_months = any(each.against for each in shares.changes)

    def cell(label: Label, net: bool, name: str, own: Shares) -> _Cell:
        each: Share = (own.nets if net else own.shares)[label]
        difference = real.get((label, net, name), 0)
        mark = "▲" if difference > 0 else "▼" if difference else ""
        low, high = each.interval or (each.share, each.share)
        return _Cell(wording.spelled(name, shares), each.share, low, high, own.thin, mark)

    lines = [
        _Line(
            wording.title_of(label, net=net),
            net,
            not net and label in shares.parents,
            cell(label, net, "", shares),
            [cell(label, net, *each) for each in groups.items()],
        )
        for label, net in _in_order(shares)
    ]
    ranked = sorted(lines, key=lambda x: (not any(c.mark for c in x.cells), -x.whole.share))
    return render(
        "shares.html",
        title=title,
        shares=shares,
        by=wording.heading(shares),
        lines=lines,
        groups=[(wording.spelled(name, shares), own) for name, own in groups.items()],
        panels=[x for x in lines if x in ranked[:_MAX_PANELS]] if len(groups) <= _MAX_BARS else [],
        is_series=are_months and len(shares.by) == 1 and len(groups) > 3,
        verdict=wording.verdict(shares),
        real=wording.real_changes(shares),
        questions=wording.open_questions(shares),
        method=list(wording.method(shares)),
        footnotes=wording.footnotes(shares),
        meanings=[
            (label, text, shares.quotes.get(label, []))
            for label, net in _in_order(shares)
            if not net and ((text := codebook.description_of(label)) or shares.quotes.get(label))
        ],
    )


def _in_order(shares: Shares) -> Iterator[tuple[Label, bool]]:
    """Each name and whether it is a net: the largest first, and a net's labels after it."""
    lines = sorted(wording.lines_of(shares), key=lambda line: -line[2].share)
    for label, net, _ in lines:
        if net:
            yield label, True
            yield from (
                (x, False)
                for x, is_net, _ in lines
                if not is_net and shares.parents.get(x) == label
            )
        elif label not in shares.parents:
            yield label, False
