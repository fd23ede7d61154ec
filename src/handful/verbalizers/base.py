"""What every kind of verbalizer has, and the clozes that it learns from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from torch import Tensor

from handful.backbones.batches import Batch
from handful.backbones.masked_lm import MaskedLM
from handful.backbones.trunk_cache import TrunkCache

Words: TypeAlias = Mapping[int, float]
"""One class's label words, as token id -> weight. The weights add up to 1."""
History: TypeAlias = Sequence[Sequence[Sequence[str]]]
"""The heaviest words, by vote and then by class."""


@dataclass(frozen=True)
class LabelledClozes:
    """What one run trains on."""

    cache: TrunkCache
    targets: Tensor  # (clozes, classes), for all of the cache's clozes
    weights: Tensor  # (clozes,)
    indices: Sequence[int]  # the clozes of this run

    def read(
        self, function: Callable[[Batch, Tensor | None], Tensor]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Batches of what ``function`` makes of the clozes, with their classes."""
        for group, batch, trunk in self.cache.batches(self.indices):
            yield function(batch, trunk), self.targets[group].argmax(1)


class Verbalizer(ABC):
    kind: ClassVar[str]  # its name in a model folder
    words: Sequence[Words] = ()  # none where vectors stand for the classes
    history: History = ()

    def read(self, lm: MaskedLM, batch: Batch, trunk: Tensor | None) -> Tensor:
        """The verbalizer's input, taken at the mask: (clozes, width)."""
        return lm.features(batch, trunk)

    @abstractmethod
    def __call__(self, lm: MaskedLM, features: Tensor) -> Tensor:
        """(clozes, width) -> class logits (clozes, classes)"""

    def parameters(self) -> list[Tensor]:
        """What trains with the model."""
        return []

    def between_epochs(self, lm: MaskedLM, clozes: LabelledClozes) -> "Verbalizer":
        """The verbalizer for the next epoch."""
        return self

    def after_epoch(self, lm: MaskedLM, clozes: LabelledClozes) -> "Verbalizer":
        """The verbalizer to predict with, should this epoch be the last."""
        return self

    @abstractmethod
    def pack(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The part for JSON, and the part for safetensors."""

    @classmethod
    @abstractmethod
    def unpack(cls, content: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> "Verbalizer": ...

    @classmethod
    @abstractmethod
    def mean(cls, several: Sequence[Any]) -> "Verbalizer":
        """The average of several of this kind."""
