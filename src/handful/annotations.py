"""People's answers, from files, Python or the page, and the one rule that settles them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from handful.errors import HandfulError, listing, note, plural, warn
from handful.records import (
    Examples,
    Label,
    Record,
    RowLabel,
    copy_key,
    each_label,
    labels_of,
    same_labels,
)
from handful.task import Task
from handful.task.codebook import name_of

Purpose: TypeAlias = Literal["training", "audit"]
How: TypeAlias = Literal["picked", "review", "audit", "recode", "dispute"]


class Draw(NamedTuple):
    """One random draw of rows for an audit."""

    pool: str  # a fingerprint of the texts that it was drawn from
    rows: int  # how many those were
    size: int  # how many it drew
    seed: int
    after: int = 0  # the rows of earlier draws that it passed over
    model: str = ""  # a fingerprint of the strata, or "" if every row had the same chance


class Drawn(NamedTuple):
    """A row's place in a draw."""

    draw: Draw
    order: int  # from 1 to the draw's size
    stratum: int
    among: int  # the rows of its stratum that could be drawn
    chance: float


@dataclass(frozen=True)
class Origin:
    """How a row came to be on a sheet that handful wrote."""

    how: How
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the text's columns
    drawn: Drawn | None = None
    for_audit: bool = False  # true for an audit, and for a correction of one of its answers
    splits: str = ""  # the codebook's ``fingerprint`` when the sheet was written


@dataclass(frozen=True)
class Annotation:
    """One answer for one text."""

    record: Record
    label: RowLabel | None  # None for a row that was asked and left blank
    source: str = ""  # who or what gave it: a file, or a coder
    purpose: Purpose = "training"
    place: str = ""  # for messages: "todo.xlsx row 12"
    row: int | None = None  # its position in the pool, if that is known
    origin: Origin | None = None
    is_retired: bool = False  # its label has since been split, so it must be asked again

    @property
    def is_correction(self) -> bool:
        """Whether it was given to replace other answers for the same text."""
        return self.origin is not None and self.origin.how in ("recode", "dispute")

    @property
    def is_picked(self) -> bool:
        """Whether its row is known not to be a random one."""
        return self.origin is not None and self.origin.how in ("picked", "review")


def resolve(annotations: Iterable[Annotation], *, quiet: bool = False) -> list[Annotation]:
    """One answer for each text that has any, in the order in which the texts first occur.

    A correction wins over other answers, and otherwise the later source does. Within a source, a
    text gets all the labels of its rows if it may have several, and else the commonest one.
    """
    by_text = defaultdict[tuple[str, ...], list[Annotation]](list)
    for each in annotations:
        if each.label is not None:
            by_text[copy_key(each.record)].append(each)
    resolved, overruled, divided = [], [], []
    for own in by_text.values():
        last = max(reversed(own), key=lambda x: (not x.is_retired, x.is_correction))
        peers = [x for x in own if (x.source, x.is_retired) == (last.source, last.is_retired)]
        resolved.append(answer := _combine(peers))
        differing = [x for x in own if not (x.is_retired or same_labels(x.label, answer.label))]
        if not answer.is_correction:
            overruled += [x for x in differing if x.source != answer.source]
        if not isinstance(answer.label, tuple):
            divided += [(x, answer) for x in differing if x.source == answer.source][:1]
    if overruled and not quiet:
        note(
            f"A later file labels the text of {plural(len(overruled), 'row')} otherwise, first "
            f"{overruled[0].place}. The later file wins."
        )
    if divided and not quiet:
        pairs = (f"{a.place} is {a.label!r} and {b.place} is {b.label!r}" for a, b in divided[:3])
        warn(
            f"Conflicting labels on copies of {plural(len(divided), 'text')}: {'; '.join(pairs)}. "
            "Each gets its commonest label, or else the last. Correct the wrong ones."
        )
    return resolved


def _combine(peers: Sequence[Annotation]) -> Annotation:
    if isinstance(peers[0].label, tuple):
        return replace(peers[0], label=tuple(labels_of(each.label for each in peers)))
    votes = Counter(each.label for each in reversed(peers))
    return next(each for each in peers if each.label == votes.most_common(1)[0][0])


def as_examples(annotations: Iterable[Annotation], fields: Mapping[str, Sequence[str]]) -> Examples:
    """The resolved answers. Refuses those that are still under a label that has been split."""
    resolved = resolve(annotations)
    check_current(resolved)
    records, labels = [x.record for x in resolved], [x.label for x in resolved]
    return Examples(records, labels, fields, [x.place for x in resolved])


def labels_by_text(examples: Examples) -> dict[tuple[str, ...], RowLabel]:
    """Each text's label, keyed by ``copy_key``."""
    return dict(zip(map(copy_key, examples.records), examples.labels, strict=True))


def check_current(resolved: Iterable[Annotation]) -> None:
    if retired := [each for each in resolved if each.is_retired]:
        raise HandfulError(
            f"The label of {plural(len(retired), 'text')} has been split since, as at "
            f"{listing([f'{x.place}: {x.label}' for x in retired], 3)}. Label those again with "
            "`handful select POOL --task CODEBOOK --labelled OLD --recode`, and give both files."
        )


def in_present_names(annotations: Sequence[Annotation], task: Task) -> list[Annotation]:
    """With codes and earlier names replaced by the task's labels, and split ones marked.

    Where a split keeps the old name for one of its parts, that name is taken as it stands from a
    source that knew of the split: it uses another of the parts, or its sheet was written since.
    """
    if not (heirs := task.codebook.heirs(task.labels)):
        return list(annotations)
    used, informed = defaultdict[str, set[Label]](set), set[str]()
    splits = task.codebook.fingerprint(task.labels)
    for each in annotations:
        used[each.source].update(labels_of([each.label]))
        if each.origin and each.origin.splits == splits:
            informed.add(each.source)

    def meanings(label: Label, source: str) -> list[Label]:
        found = heirs.get(name_of(label), [label])
        knew = source in informed or not used[source].isdisjoint(set(found) - {label})
        return [label] if label in found and knew else found

    def renamed(each: Annotation) -> Annotation:
        if each.label is None:
            return each
        options = {label: meanings(label, each.source) for label in each_label(each.label)}
        names = tuple(dict.fromkeys(x[0] if len(x) == 1 else old for old, x in options.items()))
        label = names if isinstance(each.label, tuple) else names[0]
        return replace(each, label=label, is_retired=any(len(x) > 1 for x in options.values()))

    return list(map(renamed, annotations))
