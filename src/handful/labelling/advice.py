"""What to do now. It is a function of counts alone, so that following it can be simulated."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from handful import defaults
from handful.errors import plural
from handful.labelling.draw import ENOUGH_ROWS

ENOUGH_EXAMPLES = 8
PATIENCE = 16
"""After so many of a label's likeliest texts in a row that are not it, the advice moves on."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    names: Mapping[int, str]
    counts: Mapping[int, int]
    """Each class's texts for training."""
    n_labelled: int
    undefined: Set[int] = frozenset()
    findable: Set[int] = frozenset()
    """The classes that have likely examples left to ask."""
    looking_for: int | None = None
    """What ``rare_label`` gave last."""
    dismissed: Set[str] = frozenset()
    has_open: bool = True
    is_settled: bool = False
    """Whether the last answers hardly changed the live head's guesses."""
    n_split: int = 0
    n_doubted: int = 0
    n_disputed: int = 0
    n_rounds: int = 0
    n_trained: int = 0
    is_training: bool = False
    is_out_of_date: bool = False
    file: int = 0
    is_new_file: bool = False
    """Whether the file came after the model, and has no answers yet."""
    n_audited: int = 0
    n_waiting: int = 0
    can_audit: bool = True


@dataclass(frozen=True)
class Advice:
    id: str
    """What is remembered of it if it is dismissed."""
    text: str
    action: str
    place: str
    """The screen that the action opens."""


def advise(now: Progress) -> Advice | None:
    return next((each for each in _in_order(now) if each.id not in now.dismissed), None)


def rare_label(now: Progress) -> int | None:
    """The class whose likely examples are asked now. It stays until it has enough."""
    short = [
        label
        for label in now.names
        if now.counts.get(label, 0) < ENOUGH_EXAMPLES
        and label in now.findable
        and rare_id(label) not in now.dismissed
    ]
    if now.looking_for in short:
        return now.looking_for
    if now.n_labelled < ENOUGH_EXAMPLES:  # a few ordinary texts show what the file is like
        return None
    return min(short, key=lambda label: now.counts.get(label, 0), default=None)


def rare_id(label: int) -> str:
    """Dismissing this is how a person says that there are none."""
    return f"rare {label}"


def _in_order(now: Progress) -> Iterator[Advice]:
    if len(now.names) < 2:
        text = "Start with your labels. Type them, import a codebook, or draft them from themes."
        yield Advice("codebook", text, "Open the codebook", "codebook")
        return
    if now.undefined:
        first = min(now.undefined)
        text = (
            f"Say what “{now.names[first]}” means, in one sentence. Definitions find examples, "
            "and the model reads them."
        )
        yield Advice("define", text, "Define it", f"codebook/{first}")
    if now.n_split:
        text = f"A label was split, so {plural(now.n_split, 'text')} must be labelled again."
        yield Advice(f"split {max(now.names)}", text, "Label them", "label")
    if now.is_training and now.can_audit and now.n_audited < ENOUGH_ROWS:
        text = "While it trains, label random rows. They will measure the model."
        yield Advice(f"audit {now.file}", text, "Audit", "audit")
    if now.is_training:
        return
    if now.is_new_file:
        text = "See whether this file has topics that the model has not met."
        yield Advice(f"new {now.file}", text, "See what is new", "codebook/new")
    yield from _before_training(now)
    if now.n_rounds:
        yield from _after_training(now)


def _before_training(now: Progress) -> Iterator[Advice]:
    if (now.is_out_of_date or not now.n_trained) and (rare := rare_label(now)) is not None:
        text = (
            f"“{now.names[rare]}” has {now.counts.get(rare, 0)} of the {ENOUGH_EXAMPLES} examples "
            "that it needs, so its likeliest texts come first."
        )
        yield Advice(rare_id(rare), text, "Find them", "label")
    n_new = now.n_labelled - now.n_trained
    n_wanted = defaults.ROWS_PER_LABEL * len(now.names) - n_new
    if now.has_open and n_wanted > 0 and not now.n_trained:
        text = f"Label {plural(n_wanted, 'more text')} for a model to learn from."
        yield Advice("label", text, "Label", "label")
    if not now.n_rounds or n_wanted <= 0:
        text = "That is enough to train a model."
        yield Advice(f"train {now.n_rounds}", text, "Train", "train")


def _after_training(now: Progress) -> Iterator[Advice]:
    if now.is_new_file or now.n_audited:  # a new month, or an audit that has been begun
        yield from _auditing(now)
    if now.n_doubted:
        text = f"The model doubts {now.n_doubted:,} of your labels."
        yield Advice(f"doubts {now.n_rounds}", text, "Look at them", "texts?status=doubted")
    if now.n_disputed:
        text = f"Two coders differ on {plural(now.n_disputed, 'text')}."
        yield Advice("disputes", text, "Settle them", "audit/coders")
    if now.is_out_of_date:
        text = "Train again to learn from your changes."
        yield Advice(f"train {now.n_rounds}", text, "Train", "train")
    yield from _auditing(now)
    text = "The report and the coded sheet are ready."
    yield Advice(f"report {now.file}", text, "Open", "report")


def _auditing(now: Progress) -> Iterator[Advice]:
    if now.n_waiting:
        text = f"The file has grown. Its audit needs {plural(now.n_waiting, 'more text')}."
        yield Advice(f"grown {now.file}", text, "Audit", "audit")
    if now.can_audit and now.n_audited < ENOUGH_ROWS:
        rows = plural(ENOUGH_ROWS - now.n_audited, "more row" if now.n_audited else "random row")
        settled = "More labels have stopped helping. " if now.is_settled else ""
        text = f"{settled}Audit {rows} of this file, for figures that you can defend."
        yield Advice(f"audit {now.file}", text, "Audit", "audit")
