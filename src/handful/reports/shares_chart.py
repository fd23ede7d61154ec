"""Shares as a picture, for a slide or a workbook."""

import math
from typing import Any, BinaryIO

from handful.figures.groups import JOINT
from handful.figures.shares import Shares
from handful.records import Label
from handful.reports.wording import footnotes
from handful.tables.cells import as_text

_MAX_PANELS, _MAX_BARS, _MAX_NAME = 12, 40, 32
_PANELS_ACROSS = 3
_COLOUR, _THIN_COLOUR = "#5b8fc7", "#d3e0ef"
# Matplotlib's own font has no Chinese, Japanese, Korean, Thai or Indic letters.
_FONTS = (
    *("DejaVu Sans", "Arial Unicode MS", "Noto Sans CJK JP", "Noto Sans Thai"),
    *("Noto Sans Devanagari", "Microsoft YaHei", "Malgun Gothic", "Leelawadee UI", "Nirmala UI"),
)


def write_chart(shares: Shares, file: BinaryIO, kind: str) -> None:
    """The labels as bars or, with groups, a panel for each label and a bar for each group."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names

    labels = sorted(shares.shares, key=lambda label: -shares.shares[label].share)
    notes, cells = footnotes(shares), [("(all)", shares), *shares.groups.items()]
    if shares.groups:
        smallest = sorted(shares.groups, key=lambda name: -shares.groups[name].rows)[_MAX_BARS:]
        drawn = [(f"{_short(x)} ({cell.rows:,})", cell) for x, cell in cells if x not in smallest]
        panels = [(_short(x), [(*each, x) for each in drawn]) for x in labels[:_MAX_PANELS]]
    else:
        panels = [("", [(_short(label), shares, label) for label in labels[:_MAX_BARS]])]
    n_bars = len(panels[0][1])
    if n_bars * len(panels) < len(labels) * len(cells):
        notes.append("Only the largest are drawn.")
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    fonts = [name for name in _FONTS if name in get_font_names()]
    style: Any = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "font.family": fonts,
        "font.size": 9,
    }
    with matplotlib.rc_context(style):
        size = (max(2 + 2.8 * across, 7.5), 1 + down * (0.55 + 0.26 * n_bars))
        figure = Figure(size, layout="constrained")
        grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        ends = [_draw(axes, *panel) for axes, panel in zip(grid, panels, strict=False)]
        for axes in grid[len(panels) :]:
            axes.remove()
        grid[0].set(xlim=(0, max(*ends, 0.01) * 1.18), ylim=(n_bars - 0.4, -0.6))
        title = (
            f"by {_short(JOINT.join(shares.by))} (rows in brackets)"
            if shares.groups
            else "by label"
        )
        figure.suptitle(f"Shares of {shares.rows:,} texts, {title}", weight="bold", size=12)
        figure.supxlabel("\n".join(notes), size=8, color="#555555")
        figure.savefig(file, format=kind, dpi=130)


def _draw(axes: Any, title: str, bars: list[tuple[str, Shares, Label]]) -> float:
    """Returns how far to the right it has drawn."""
    ends = []
    for place, (_, cell, label) in enumerate(bars):
        each = cell.shares[label]
        axes.barh(place, each.share, 0.7, color=_THIN_COLOUR if cell.thin else _COLOUR)
        if each.interval:
            axes.plot(each.interval, [place, place], color="#222222", linewidth=1, marker="|")
        ends.append(each.interval[1] if each.interval else each.share)
        axes.text(ends[-1], place, f"  {each.share:.0%}{'*' * cell.thin}", va="center", size=8)
    axes.set_yticks(range(len(bars)), [name for name, _, _ in bars])
    axes.set_title(title, loc="left", weight="bold", size=10)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    return max(ends)


def _short(name: Label) -> str:
    text = "".join(x if x.isprintable() else " " for x in as_text(name))
    half = _MAX_NAME // 2
    return text if len(text) <= _MAX_NAME else f"{text[:half]}…{text[1 - half :]}"
