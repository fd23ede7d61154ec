"""A learner: what scores texts beside the head, to teach it or to stay in the model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Self, TypeVar

import torch

from handful.model.view import View
from handful.records import Floats, Record
from handful.task import Task
from handful.training.data import Data
from handful.training.recipes import Settings

if TYPE_CHECKING:
    from handful.training.head import Head
    from handful.training.weak import CheapLabels

_View = TypeVar("_View", bound=View, covariant=True)


@dataclass(frozen=True)
class Plan:
    """All that is settled before any training."""

    task: Task  # with every label, sorted
    settings: Settings  # with names in place of "auto"
    english: bool
    device: torch.device
    seed: int
    texts: Sequence[Record] = ()  # like those to come: the pool's, or else the labelled ones
    weak: Sequence["CheapLabels"] = ()
    work: Path | None = None  # where finished work is kept, for a repeated call to reuse


@dataclass(frozen=True, eq=False)
class Fitted(Generic[_View]):
    """Logits take the classes to be equally common or, with several labels a text, are 0 where no
    turns into yes. A row that was not scored has NaN.
    """

    view: _View | None  # None if it can only teach
    held_out: Floats  # (rows, classes): each labelled row's, from a fit without that row's fold
    of_pool: Floats  # (fits, pool, classes): from the fit without each of ``Data.left_out``
    weight: float = 1.0  # that about calibrates its logits, until held-out rows say better
    doubt: float = 0.21  # about that weight beside other views': the spread of its logarithm
    teaches: bool = True  # False if ``of_pool`` has only the first fit, which knows every label
    source: object = None  # of the cheap labels that it was fitted to


class Learner(ABC):
    @classmethod
    @abstractmethod
    def prepare(cls, plan: Plan) -> Self | None:
        """Load what it needs, so that any refusal comes before the work. None if it has no part."""

    @abstractmethod
    def fit(self, data: Data, head: "Head | None") -> Sequence[Fitted[View]]:
        """``data`` may have no labelled row. The papers' recipes have no ``head``."""
