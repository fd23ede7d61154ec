"""A view: one fitted way of reading a text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import torch

from handful._util.progress import Advance
from handful.model.features import Blocks, Features
from handful.records import Floats, Record

if TYPE_CHECKING:
    from handful.model.prompt_view import PromptView


class Scores(NamedTuple):
    logits: Floats  # (records, classes)
    shortened: Sequence[bool]  # by record
    blocks: Blocks | None = None  # what its ``features`` read, from which novelty is told too


class View(Protocol):
    kind: ClassVar[str]
    """Its name in a model folder."""

    @property
    def features(self) -> Features | None:
        """The frozen features that it reads, if any."""

    @property
    def prompt_view(self) -> "PromptView | None":
        """The prompts and masked LMs that it answers with, if any."""

    def read(self, records: Sequence[Record], advance: Advance, before: Floats | None) -> Scores:
        """``before`` has the logits of the model's previous view, by which a slow view can narrow
        its work. ``advance`` gets shares of the work, which add up to 1.
        """

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files, and return its entry for the manifest: a stored format."""

    @classmethod
    def load(cls, folder: Path, entry: Mapping[str, Any], device: torch.device) -> Self: ...
