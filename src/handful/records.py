"""The values that every layer passes around: records and labels."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = Mapping[str, str]
"""One thing to classify, as prompt field -> text. A missing value is the empty string."""

Label: TypeAlias = str | int | float | bool
RowLabel: TypeAlias = Label | tuple[Label, ...]
"""What a row is labelled. With several labels a text it is a tuple, empty for "none of these"."""
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

TEXT = "text"
PAIR = "text_pair"
ENTITY = "entity"

MAX_CLASSES = 1000

_SAYS_SOMETHING = re.compile(
    r"[^\W_]"  # a letter or a digit
    r"|[\u203c\u2049\u231a-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]|.\ufe0f"  # emoji
    r"|[:;=][-'^]?[()\[\]/\\|*]|[()][-']?[:;=]|\^[_.-]?\^|-_+-|>[_.]<"  # an emoticon
)
# What people and programs put where there is no text. "None" and "NA" may be real answers.
_PLACEHOLDER = re.compile(
    r"[-#(\[<]?(n ?/ ?a|n\. ?a|null)[-.!)\]>]*|(?-i:nan|NaN)|<na>"
    r"|[(\[](blank|empty|deleted|removed)[)\]]|#(div/0!|name\?|num!|ref!|spill!|value!)",
    re.IGNORECASE,
)
_MAX_PLACEHOLDER_LENGTH = 20


class Records(Protocol):
    """Any number of them, which can be counted and passed over again, but need not be in memory."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Record]: ...


@dataclass(frozen=True)
class Examples:
    """Records that all have a text and a label."""

    records: Sequence[Record]
    labels: Sequence[Any]
    """Each a ``RowLabel``: tuples on every row, or on none."""
    fields: Mapping[str, Sequence[str]]
    """The columns that filled each field."""
    places: Sequence[str]
    """Where each record is, for messages: "todo.xlsx row 12"."""

    def take(self, rows: Sequence[int]) -> "Examples":
        return Examples(
            [self.records[row] for row in rows],
            [self.labels[row] for row in rows],
            self.fields,
            [self.places[row] for row in rows],
        )


def each_label(label: RowLabel) -> tuple[Label, ...]:
    return label if isinstance(label, tuple) else (label,)


def labels_of(answers: Iterable[RowLabel | None], first: Sequence[Label] = ()) -> list[Label]:
    """Each label once: those of ``first``, and then the others as the ``answers`` bring them up."""
    given = (label for each in answers if each is not None for label in each_label(each))
    return list(dict.fromkeys([*first, *given]))


def indicators(answers: Sequence[RowLabel | None], labels: Sequence[Label]) -> Mask:
    """Which answer has which of the ``labels``, shaped (answers, labels). None has no label."""
    column_of = {label: column for column, label in enumerate(labels)}
    found = np.zeros((len(answers), len(labels)), bool)
    for row, answer in enumerate(answers):
        found[row, [column_of[x] for x in labels_of([answer]) if x in column_of]] = True
    return found


def same_labels(first: RowLabel | None, second: RowLabel | None) -> bool:
    """Whether two answers have the same labels, in any order. None agrees with nothing."""
    return None not in (first, second) and {*labels_of([first])} == {*labels_of([second])}


def in_order(fields: Iterable[str]) -> list[str]:
    """The order of a record's texts where they are given without names."""
    order = {TEXT: 0, PAIR: 1, ENTITY: 2}
    return sorted(fields, key=lambda field: order.get(field, len(order)))


def as_line(record: Record) -> str:
    """A record as one text, for people to read. A pair's texts are joined by a bar."""
    return " | ".join(record[field] for field in in_order(record))


def is_blank(record: Record, ignore: Collection[str] = ()) -> bool:
    """Whether no field has anything to read: "", "-", "???" and "N/A" are all blank.

    So are the texts in ``ignore``, whatever their case, spacing and closing mark.
    """
    ignored = set(map(_as_answer, ignore))
    return not any(
        _says_something(text) and not (ignored and _as_answer(text) in ignored)
        for text in record.values()
    )


def _as_answer(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".! ")


def _says_something(text: str) -> bool:
    text = text.strip()
    if len(text) <= _MAX_PLACEHOLDER_LENGTH and _PLACEHOLDER.fullmatch(text):
        return False
    return _SAYS_SOMETHING.search(text) is not None


def encodable(text: str) -> str:
    """With "?" for each lone surrogate, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def copy_key(record: Record) -> tuple[str, ...]:
    """Equal for two records that a person would take for the same text."""
    return tuple(" ".join(record[field].casefold().split()) for field in sorted(record))
