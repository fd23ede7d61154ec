"""From an audit's annotations to its rows, so that a row which was answered twice counts once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from handful.annotations import Annotation, Draw, Drawn, check_current, resolve
from handful.records import copy_key


class AuditRow(NamedTuple):
    answer: Annotation  # its label is None if nobody has given one
    draws: dict[Draw, Drawn]  # every recorded draw that it is part of


def audit_rows(annotations: Sequence[Annotation], *, quiet: bool = False) -> list[AuditRow]:
    """A row that was left blank takes the label of a copy of its text, if one has any."""
    corrections = defaultdict[tuple[str, ...], list[Annotation]](list)
    for each in annotations:
        corrections[copy_key(each.record)] += [each] * each.is_correction
    asked = _asked([each for each in annotations if not each.is_correction])
    rows = _same_rows(asked)
    # Under its number for a text, so that each row is settled apart from its text's copies.
    numbered = (
        replace(each, record={"row": str(number)})
        for number, own in enumerate(rows)
        for each in (*own, *corrections[copy_key(own[0].record)])
    )
    by_row = {int(each.record["row"]): each for each in resolve(numbered, quiet=quiet)}
    by_text = {copy_key(rows[number][0].record): each for number, each in by_row.items()}
    found = []
    for number, own in enumerate(rows):
        final = by_row.get(number) or by_text.get(copy_key(own[0].record)) or own[0]
        first = next((each for each in own if _drawn(each)), own[0])
        answer = replace(first, label=final.label, is_retired=final.is_retired)
        found.append(AuditRow(answer, {x.draw: x for x in map(_drawn, own) if x}))
    if not quiet:
        check_current(each.answer for each in found)
    return found


def _drawn(annotation: Annotation) -> Drawn | None:
    return annotation.origin.drawn if annotation.origin else None


def _asked(annotations: Sequence[Annotation]) -> list[Annotation]:
    """A source of the user's own that is mostly blank is a pool, and its labelled rows a sample."""
    sizes = Counter(each.source for each in annotations)
    blank = Counter(each.source for each in annotations if each.label is None)
    return [
        each
        for each in annotations
        if each.label is not None or each.origin or 2 * blank[each.source] < sizes[each.source]
    ]


def _same_rows(annotations: Sequence[Annotation]) -> list[list[Annotation]]:
    """Each row's annotations, in the order in which they were given."""
    identities: dict[int, Hashable] = {}
    by_position: dict[Hashable, Hashable] = {}
    by_text = defaultdict[tuple[str, ...], dict[Hashable, None]](dict)
    for at, each in sorted(enumerate(annotations), key=lambda item: not _drawn(item[1])):
        if each.row is not None:
            place, drawn = (copy_key(each.record), each.row), _drawn(each)
            own = (drawn.draw.pool, each.row) if drawn else by_position.get(place, place)
            identities[at] = by_position[place] = own
            by_text[place[0]][own] = None
    unplaced = [(at, each) for at, each in enumerate(annotations) if each.row is None]
    for _, source in groupby(unplaced, lambda item: attrgetter("source")(item[1])):
        _identify_by_text({at: copy_key(each.record) for at, each in source}, by_text, identities)
    rows = defaultdict[Hashable, list[Annotation]](list)
    for at, each in enumerate(annotations):
        rows[identities[at]].append(each)
    return list(rows.values())


def _identify_by_text(
    keys: dict[int, tuple[str, ...]],
    earlier: dict[tuple[str, ...], dict[Hashable, None]],
    identities: dict[int, Hashable],
) -> None:
    """Decide which rows of a source without row numbers are rows of earlier sources.

    A text that occurs once is the same row wherever it occurs. "No comment" could be any of its
    copies, so the unique texts decide: if 60% of those are in earlier sources, 6 of 10 "No comment"
    are taken for earlier rows. A second coder's sheet overlaps wholly, an extension not at all.
    """
    copies = defaultdict[tuple[str, ...], list[int]](list)
    for at, key in keys.items():
        copies[key].append(at)
    is_rare = {key: len(own) == 1 and len(earlier[key]) <= 1 for key, own in copies.items()}
    overlap = np.mean([bool(earlier[key]) for key in copies if is_rare[key]] or [True])
    for key, own in copies.items():
        same = list(earlier[key])[: 1 if is_rare[key] else round(overlap * len(own))]
        for number, at in enumerate(own):
            identities[at] = same[number] if number < len(same) else at
            earlier[key][identities[at]] = None
