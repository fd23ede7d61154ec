"""A task: labels, and optionally their codebook, prompts and label words."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import Any, Self

import numpy as np

from handful._util.toml_files import check_keys
from handful.errors import HandfulError, listing, unknown_name
from handful.quality.kinds import LabelKind, kind_of
from handful.records import (
    MAX_CLASSES,
    Examples,
    Floats,
    Label,
    Record,
    RowLabel,
    each_label,
    labels_of,
)
from handful.task.codebook import KEYS, Codebook, name_of
from handful.task.label_names import as_phrase, asserted_label, is_meaningful
from handful.task.prompt_sets import PROMPT_SETS, PromptSet, plausible_sets
from handful.task.prompts import Prompt, fields_of

_MAX_ASKED = 120  # characters, so that a prompt leaves room for the text


@dataclass(frozen=True)
class Task:
    """``words`` is keyed by a label's name as a string, as TOML has it.

    A label without an entry in ``words`` takes its words from its name. An empty entry means
    that they are to be learned. The texts in ``ignore`` count as blank.
    """

    labels: tuple[Label, ...] = ()
    prompt_set: PromptSet | None = None
    words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    codebook: Codebook = field(default_factory=Codebook)
    ignore: tuple[str, ...] = ()
    multi_label: bool | None = None  # None until a flag, the labels or a trained model settle it
    as_matrix: bool = False  # the labels are an indicator matrix's columns, and keep their order

    @classmethod
    def from_mapping(cls, content: Mapping[str, Any]) -> Self:
        """The task that a TOML file's content describes."""
        check_keys(content, ("labels", "prompts", "ignore", "multi_label"))
        labels = content.get("labels", ())
        if isinstance(labels, str) or not isinstance(labels, Mapping | Sequence):
            raise HandfulError(
                "labels must be a list of names, or one [labels.NAME] table per label."
            )
        entries, words = labels if isinstance(labels, Mapping) else {}, {}
        for label, entry in entries.items():
            if not isinstance(entry, Mapping):
                raise HandfulError(
                    f"The label {label!r} needs a table: [labels.{label}], then its keys."
                )
            check_keys(entry, ("words", *KEYS))
            if "words" in entry:
                words[name_of(label)] = _strings(entry["words"], f"The words of {label!r}")
        ignore = _strings(content.get("ignore", ()), "ignore")
        if not isinstance(multi_label := content.get("multi_label", False), bool):
            raise HandfulError(f"multi_label must be true or false, not {multi_label!r}.")
        names, codebook = _check_labels(list(labels)), Codebook.of(entries)
        task = cls(names, None, words, codebook, ignore, multi_label or None)
        return task.with_prompts(content.get("prompts"))

    @property
    def prompts(self) -> tuple[Prompt, ...]:
        return self.prompt_set.prompts if self.prompt_set else ()

    @property
    def fields(self) -> tuple[str, ...] | None:
        """The fields that the prompts need, or None while the prompts are still to be chosen."""
        return fields_of(self.prompts) or None

    @property
    def kind(self) -> LabelKind:
        return kind_of(bool(self.multi_label))

    @property
    def spellings(self) -> list[Label]:
        """What may stand for a label in a file: the labels, then their codes and earlier names."""
        return labels_of(self.codebook.heirs(self.labels), self.labels)

    def with_multi_label(self, multi_label: bool | None) -> Self:
        """Take a flag's word on whether a text has several labels, unless that is settled."""
        return replace(self, multi_label=multi_label) if self.multi_label is None else self

    def with_kind_of(self, answers: Iterable[RowLabel | None]) -> Self:
        """The task with several labels a text, if any of the ``answers`` is a tuple."""
        has_tuple = any(isinstance(each, tuple) for each in answers)
        return replace(self, multi_label=True) if has_tuple else self

    def with_prompts(self, prompts: object) -> Self:
        return self if prompts is None else replace(self, prompt_set=_read_prompts(prompts))

    def with_likeliest_prompts(self, records: Sequence[Record], *, english: bool) -> Self:
        """Prompts for records that have no labels yet, unless the task has its own."""
        if self.prompt_set is not None:
            return self
        return replace(self, prompt_set=plausible_sets(records, self.labels, english=english)[0])

    def with_labels(self, labels: Iterable[Label] | None) -> Self:
        """The task with these labels, which must include every label that it describes."""
        if labels is None:
            return self
        if isinstance(labels, str):
            raise HandfulError(f"labels must be a list, such as {labels.split(',')!r}.")
        task = replace(self, labels=_check_labels(list(labels)))
        names = {name_of(label) for label in task.labels}
        if lost := [label for label in self.labels if name_of(label) not in names]:
            raise HandfulError(
                f"The task describes {listing(lost)}, but the labels are {listing(task.labels)}. "
                "Use the same names in both."
            )
        return task

    @property
    def names_every_label(self) -> bool:
        """False for a task that only says something of a few: their words, or what "yes" asks."""
        return len(self.labels) > 1 and any(self.words_of(x) is None for x in self.labels)

    def check_known(self, examples: Examples) -> None:
        """Where the user has named all the classes, any other label is a mistake."""
        names = set(map(name_of, self.labels))
        extra = [label for label in labels_of(examples.labels) if name_of(label) not in names]
        rows = zip(examples.places, examples.labels, strict=True)
        if places := [place for place, own in rows if set(each_label(own)) & set(extra)]:
            raise HandfulError(
                f"Some rows are labelled {listing(extra)}, but the labels given are "
                f"{listing(self.labels)}: {listing(places, 5)}. Correct the rows, add to the "
                "labels, or put the old name in the codebook's column 'was'."
            )

    def including(self, answers: Sequence[RowLabel | None]) -> Self:
        """The task with the answers' labels too.

        Their 1 or True replaces a task file's "1" or "true".
        """
        task, found = self.with_kind_of(answers), labels_of(answers)
        if self.as_matrix:
            return task
        by_name = {name_of(label): label for label in found}
        own = [x if x in found else by_name.get(name_of(x), x) for x in self.labels]
        return replace(task, labels=_check_labels(labels_of(found, own)))

    def updating(self, trained: Self) -> Self:
        """A ``trained`` model's task, with the labels and definitions that the user gives today."""
        return replace(
            trained,
            labels=self.labels or trained.labels,
            codebook=trained.codebook | self.codebook,
            ignore=self.ignore + trained.ignore,
            multi_label=trained.multi_label or self.multi_label,
        )

    def sorted(self) -> Self:
        if self.as_matrix:
            return self
        return replace(
            self, labels=tuple(sorted(self.labels, key=lambda x: (isinstance(x, str), x)))
        )

    def with_first_prompts(self, count: int | None) -> Self:
        """Keep the first ``count`` prompts of a ready-made set, and all of the user's own."""
        if not (self.prompt_set and self.prompt_set.name):
            return self
        return replace(self, prompt_set=replace(self.prompt_set, prompts=self.prompts[:count]))

    def words_of(self, label: Label) -> tuple[str, ...] | None:
        return self.words.get(name_of(label))

    def phrases_of(self, label: Label) -> tuple[str, ...]:
        """The label words to start from: the given ones, the prompt set's, or else the name."""
        return self.words_of(label) or self._answer_of(label) or (as_phrase(label),)

    def has_words_for(self, label: Label) -> bool:
        """Whether ``phrases_of`` says anything about the class."""
        if (given := self.words_of(label)) is not None:
            return bool(given)
        return bool(self._answer_of(label)) or is_meaningful(label)

    def _answer_of(self, label: Label) -> tuple[str, ...] | None:
        answers = self.prompt_set.answers if self.prompt_set else {}
        asserted = asserted_label(self.labels)
        side = "" if asserted is None else "yes" if label == asserted else "no"
        return answers.get(as_phrase(label).lower()) or answers.get(side)

    def asked_phrase(self) -> str | None:
        """What two labels that are X and "not X", or yes and no, ask about a text."""
        asserted = asserted_label(self.labels)
        if asserted is None or self.words:
            return None
        described = (self.description_of(asserted) or "").strip(" .?\n")
        phrase = as_phrase(asserted) if is_meaningful(asserted) else described
        return shorten(phrase, _MAX_ASKED, placeholder="") or None

    def description_of(self, label: Label) -> str | None:
        return self.codebook.description_of(label)

    def named_records(self, fields: Sequence[str]) -> tuple[list[Record], Floats]:
        """``named_examples`` as rows to learn from, with their one-hot targets.

        There are none if a row has several ``fields``, since a name cannot stand for a pair.
        """
        named = self.named_examples() if len(fields) == 1 else []
        targets = np.eye(len(self.labels), dtype="f4")[[target for _, target in named]]
        return [{fields[0]: text} for text, _ in named], targets

    def named_examples(self) -> list[tuple[str, int]]:
        """The descriptions, and the names that say something, each with its class's index."""
        examples = []
        for target, label in enumerate(self.labels):
            name = is_meaningful(label) and self.has_words_for(label) and as_phrase(label)
            examples += [(text, target) for text in (self.description_of(label), name) if text]
        return examples


def _read_prompts(prompts: object) -> PromptSet:
    if isinstance(prompts, str) and "{" not in prompts:
        if prompts not in PROMPT_SETS:
            raise unknown_name("prompt set", prompts, PROMPT_SETS)
        return PROMPT_SETS[prompts]
    templates = _strings(prompts, "prompts")
    if not templates:
        raise HandfulError("prompts is empty. Give at least one prompt, or leave the key out.")
    return PromptSet(tuple(map(Prompt, dict.fromkeys(templates))))


def _strings(value: object, what: str) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, Sequence) and all(isinstance(i, str) and i.strip() for i in items):
        return tuple(item.strip() for item in items)
    raise HandfulError(f"{what} must be a list of non-empty strings, not {value!r}.")


def _check_labels(labels: Sequence[Any]) -> tuple[Label, ...]:
    labels = [label.item() if hasattr(label, "item") else label for label in labels]  # NumPy's
    for label in labels:
        if not isinstance(label, Label) or label != label or not str(label).strip():
            raise HandfulError(f"A label must be a name, a number or a boolean, not {label!r}.")
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise HandfulError(f"The labels name {listing(repeated)} twice. Name each label once.")
    if len(labels) > MAX_CLASSES:
        raise HandfulError(
            f"There are {len(labels):,} labels, and the limit is {MAX_CLASSES:,}. "
            "Check that these are classes, and not texts or ids."
        )
    return tuple(labels)
