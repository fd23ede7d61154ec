"""Shares in plain words: what they show, what changed, and how they were made."""

import calendar
import re
from collections.abc import Iterator

from handful.errors import plural
from handful.figures.changes import FALSE_ALARMS, Change
from handful.figures.estimator import THIN_ROWS
from handful.figures.groups import JOINT
from handful.figures.shares import NO_INTERVAL, Share, Shares
from handful.records import Label
from handful.tables.cells import as_text

_N_OPEN_QUESTIONS = 5


def title_of(label: Label, *, net: bool) -> str:
    return f"{as_text(label)} (net)" if net else as_text(label)


def lines_of(shares: Shares) -> Iterator[tuple[Label, bool, Share]]:
    """Each label and then each net: its name, whether it is a net, and its share."""
    yield from ((label, False, each) for label, each in shares.shares.items())
    yield from ((parent, True, each) for parent, each in shares.nets.items())


def spelled(group: str, shares: Shares) -> str:
    """With "2026-01" as "January 2026", where groups are months."""
    if not any(change.against for change in shares.changes):
        return group
    month = r"(?<![\w-])(\d{4})-(0[1-9]|1[0-2])(?![\w-])"
    return re.sub(month, lambda found: f"{calendar.month_name[int(found[2])]} {found[1]}", group)


def heading(shares: Shares) -> str:
    """What the groups are: "month", or the columns' names."""
    is_by_month = len(shares.by) == 1 and any(spelled(x, shares) != x for x in shares.groups)
    return "month" if is_by_month else JOINT.join(shares.by)


def real_changes(shares: Shares) -> list[str]:
    """The largest first."""
    return [
        f"{_describe(each, shares)} (likely {_span(each.interval)} points)."
        for each in _ranked(shares)
        if each.significant and each.interval
    ]


def open_questions(shares: Shares) -> list[str]:
    """The differences that the fewest more audit rows would settle."""
    found = [each for each in _ranked(shares) if each.more_rows and abs(each.difference) >= 0.01]
    nearest = sorted(found, key=lambda each: each.more_rows or 0)[:_N_OPEN_QUESTIONS]
    return [
        f"{_describe(each, shares)}. About {_rounded(each.more_rows or 0):,} more audit rows would "
        "tell."
        for each in nearest
    ]


def verdict(shares: Shares) -> str:
    """On the differences as a whole, where there are groups."""
    if not shares.changes:
        return ""
    if shares.audit_rows is None:
        return "Without an audit, no difference can be told from the model's mistakes."
    if any(each.significant for each in shares.changes):
        return "These differences are larger than chance and the model's mistakes can explain:"
    return "No difference is larger than chance and the model's mistakes can explain."


def findings(shares: Shares) -> list[str]:
    """The verdict, the real changes and the open questions, as lines of plain text."""
    lines = [verdict(shares), *(f"- {each}" for each in real_changes(shares))]
    if questions := open_questions(shares):
        lines += ["", "The audit is too small to tell:", *(f"- {each}" for each in questions)]
    return lines if shares.changes else []


def footnotes(shares: Shares) -> list[str]:
    audited = shares.audit_rows is not None
    notes = (
        [f"95% intervals, from an audit of {shares.audit_rows:,} rows."]
        if audited
        else [NO_INTERVAL]
    )
    if shares.effective_rows:
        notes.append(f"Weighted, with an effective base of {shares.effective_rows:,.0f} rows.")
    if any(cell.thin for cell in (shares, *shares.groups.values())):
        notes.append(f"* Thin: fewer than {THIN_ROWS} {'audit ' * audited}rows.")
    return notes


def method(shares: Shares) -> Iterator[str]:
    """How the figures were made, for a reader who has not seen the rest of the work."""
    yield (
        f"A model that was trained on people's examples read all {shares.rows:,} texts. Blank "
        "answers are not counted."
        + f" People's own labels count for {plural(shares.labelled_rows or 0, 'text')}."
        * bool(shares.labelled_rows)
    )
    if shares.audit_rows is None:
        yield NO_INTERVAL
    else:
        yield (
            f"People also labelled {plural(shares.audit_rows, 'text')} drawn at random: the audit. "
            "Each share is corrected by the mistakes that the model made on those, separately in "
            "each group (prediction-powered inference). An interval holds the share that people "
            "would find by labelling every text, 95 times in 100, however poor the model is."
        )
    if shares.unanswered_rows:
        yield (
            f"The audit has no answer for {plural(shares.unanswered_rows, 'row')}. The intervals "
            "allow for any label on those."
        )
    if shares.effective_rows:
        yield (
            "The texts are weighted, and are as precise as "
            f"{shares.effective_rows:,.0f} of equal weight: the effective base."
        )
    if shares.nets:
        yield "A net is the share of texts that have any of its labels."
    if shares.changes and shares.audit_rows is not None:
        yield (
            "A difference is called real if it exceeds both the audit's uncertainty and the chance "
            f"variation in who writes in, allowing for all {len(shares.changes):,} comparisons "
            f"(Bonferroni). Where nothing differs, at most 1 report in {1 / FALSE_ALARMS:.0f} "
            "calls anything real. A difference's interval is for that comparison alone."
        )


def _ranked(shares: Shares) -> list[Change]:
    """The changes, largest first. Two groups make one difference, told from the higher side."""
    is_pair = len(shares.groups) == 2
    once = (x for x in shares.changes if x.against or not is_pair or x.difference > 0)
    return sorted(once, key=lambda each: -abs(each.difference))


def _describe(change: Change, shares: Shares) -> str:
    cell, group = shares.groups[change.group], spelled(change.group, shares)
    now = (cell.nets if change.net else cell.shares)[change.label].share
    name, other = f"“{title_of(change.label, net=change.net)}”", max(now - change.difference, 0)
    if change.against is None:
        return f"{name} is {now:.0%} in {group}, against {other:.0%} elsewhere"
    verb = "went" if not change.significant else "rose" if change.difference > 0 else "fell"
    before = spelled(change.against, shares)
    return f"{name} {verb} from {other:.0%} in {before} to {now:.0%} in {group}"


def _span(interval: tuple[float, float]) -> str:
    return " to ".join(f"{x:+}" if (x := round(100 * end)) else "0" for end in interval)


def _rounded(n_rows: int) -> int:
    """Down to a multiple of ten, so that it never asks for more rows than there are."""
    return n_rows // 10 * 10 or n_rows
