"""A codebook: what each label means, its theme, its number in files, and its earlier names."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from handful.errors import HandfulError
from handful.records import Label, RowLabel, each_label

KEYS = ("description", "definition", "parent", "code", "was")
"""Of a label's entry in a task file, and the columns of a codebook's table beside ``label``."""


def name_of(label: Label) -> str:
    """A label as a codebook spells it, which like TOML has only strings for names."""
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return str(label).lower() if isinstance(label, bool) else str(label)


@dataclass(frozen=True)
class Codebook:
    """Each mapping is keyed by ``name_of`` a label, and lacks the labels that have none."""

    descriptions: Mapping[str, str] = field(default_factory=dict)
    parents: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, str] = field(default_factory=dict)
    was: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Mapping[Any, Mapping[str, Any]]) -> Self:
        """Build it from each label's entry, which has any of ``KEYS``. An empty value is none."""

        def column(*keys: str) -> dict[str, str]:
            texts = {name_of(x): _text(own, keys, x) for x, own in entries.items()}
            return {name: text for name, text in texts.items() if text}

        codes, owners = column("code"), {name_of(label): name_of(label) for label in entries}
        for name, code in codes.items():
            if owners.setdefault(code, name) != name:
                raise HandfulError(
                    f"{code!r} stands for both {owners[code]!r} and {name!r}. Give each label a "
                    "code of its own."
                )
        was = {
            name: [old.strip() for old in text.replace("\n", ";").split(";") if old.strip()]
            for name, text in column("was").items()
        }
        return cls(column("description", "definition"), column("parent"), codes, was)

    def to_json(self) -> dict[str, Any]:
        """A stored format. ``Codebook(**content)`` reads it."""
        return asdict(self)

    def __or__(self, other: "Codebook") -> "Codebook":
        """Both codebooks together. Where they differ, ``other`` wins."""
        return Codebook(**{key: own | getattr(other, key) for key, own in asdict(self).items()})

    def description_of(self, label: Label) -> str | None:
        return self.descriptions.get(name_of(label))

    def statements_of(self, label: Label) -> list[str]:
        """The lines of its description. Each should be true of the label's texts."""
        lines = (self.description_of(label) or "").splitlines()
        return [line.strip() for line in lines if line.strip()]

    def parent_of(self, label: Label) -> Label:
        """The label's theme. A label that has none is a theme by itself."""
        return self.parents.get(name_of(label), label)

    def parents_in(self, answer: RowLabel) -> RowLabel:
        """The same answer at the level of themes."""
        parents = tuple(dict.fromkeys(map(self.parent_of, each_label(answer))))
        return parents if isinstance(answer, tuple) else parents[0]

    def heirs(self, labels: Sequence[Label]) -> dict[str, list[Label]]:
        """For each code and earlier name, the ``labels`` that it may stand for today.

        One heir means a code, a rename or a merge. Several mean a split, as when ``refund`` was
        ``billing``, and ``billing`` is still a label.
        """
        heirs: dict[str, list[Label]] = defaultdict(list)
        for label in labels:
            for old in self.was.get(name_of(label), ()):
                heirs[old].append(label)
        for label in labels:
            for own in (name_of(label), self.codes.get(name_of(label))):
                if own and (own in heirs or own != name_of(label)) and label not in heirs[own]:
                    heirs[own].append(label)
        return dict(heirs)

    def fingerprint(self, labels: Sequence[Label]) -> str:
        """A hash of the splits, by which a sheet shows that it came after them. "" for none."""
        heirs = self.heirs(labels).items()
        splits = sorted((old, sorted(map(name_of, new))) for old, new in heirs if new[1:])
        return f"{zlib.crc32(ascii(splits).encode()):08x}" if splits else ""


def _text(entry: Mapping[str, Any], keys: Sequence[str], label: object) -> str:
    """The values of ``keys`` as one text. The items of a list each get a line."""
    values = [entry[key] for key in keys if entry.get(key) is not None]
    items = [x for value in values for x in (value if isinstance(value, list | tuple) else [value])]
    if not all(isinstance(item, Label) for item in items):
        raise HandfulError(f"The {keys[0]} of {label!r} must be a text or a list of texts.")
    return "\n".join(name_of(item).strip() for item in items).strip()
