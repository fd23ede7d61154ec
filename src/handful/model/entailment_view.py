"""An entailment model's second opinion on the labels that the head finds likeliest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch

from handful._util.progress import Advance
from handful.backbones.entailment import Entailment
from handful.backbones.weights import load_weights, save_weights
from handful.model.view import Scores
from handful.records import Floats, Mask, Record

_FILE = "entailment.safetensors"


@dataclass(frozen=True, eq=False)
class Questions:
    """What is asked about a text. Masks are shaped (records, classes)."""

    network: Entailment
    statements: Sequence[Sequence[str]]  # by class. A class that has none is never asked about
    n_asked: int  # classes, for each text

    @property
    def askable(self) -> Mask:
        return np.array([bool(own) for own in self.statements])

    def shortlist(self, logits: Floats) -> Mask:
        ranks = np.where(self.askable, -logits, np.inf).argsort(1, kind="stable").argsort(1)
        return np.asarray((ranks < self.n_asked) & self.askable)

    def read(
        self, records: Sequence[Record], asked: Mask, advance: Advance, *, keep: bool = False
    ) -> tuple[list[Floats], list[bool]]:
        """The blocks of each true cell of ``asked``, as the mean over its class's statements, and
        which records had to be shortened.
        """
        rows, classes = (each.tolist() for each in np.nonzero(asked))
        pairs = [
            (" ".join(records[row].values()), statement)
            for row, own in zip(rows, classes, strict=True)
            for statement in self.statements[own]
        ]
        blocks, cut = self.network.read(pairs, advance, keep=keep)
        sizes = np.array([len(self.statements[own]) for own in classes])
        means = [np.add.reduceat(x, sizes.cumsum() - sizes) / sizes[:, None] for x in blocks]
        shortened = np.isin(range(len(records)), np.repeat(rows, sizes)[cut])
        return [block.astype(np.float32) for block in means], shortened.tolist()


@dataclass(frozen=True, eq=False)
class Scorer:
    """One linear function for all classes, from a text and a statement to whether it is true."""

    weight: Floats  # (features,)
    bias: Floats  # (classes,): for a class that was asked about
    rest: Floats  # (classes,): the score of one that was not

    def __call__(self, features: Floats, asked: Mask) -> Floats:
        """(records, classes), from the features of the true cells of ``asked``."""
        scores = np.where(asked, self.bias, self.rest)
        scores[asked] += features @ self.weight
        return scores


@dataclass(frozen=True, eq=False)
class EntailmentView:
    kind: ClassVar[str] = "entailment"
    features: ClassVar[None] = None
    prompt_view: ClassVar[None] = None
    questions: Questions
    scorer: Scorer

    def read(self, records: Sequence[Record], advance: Advance, before: Floats | None) -> Scores:
        if before is None:
            raise ValueError("the entailment view needs the head before it")
        asked = self.questions.shortlist(before)
        blocks, shortened = self.questions.read(records, asked, advance)
        return Scores(self.scorer(np.hstack(blocks, dtype=float), asked), shortened)

    def save(self, folder: Path) -> dict[str, Any]:
        save_weights(
            {name: torch.tensor(x) for name, x in vars(self.scorer).items()}, folder / _FILE
        )
        return {
            "file": _FILE,
            "network": self.questions.network.save(folder / "entailment"),
            "statements": self.questions.statements,
            "asked": self.questions.n_asked,
        }

    @classmethod
    def load(cls, folder: Path, entry: Mapping[str, Any], device: torch.device) -> Self:
        network = Entailment.load(folder, entry["network"], device)
        arrays = {name: x.numpy() for name, x in load_weights(folder / entry["file"]).items()}
        return cls(Questions(network, entry["statements"], entry["asked"]), Scorer(**arrays))
