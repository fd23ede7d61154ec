"""One linear head over all frozen features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch

from handful._util.progress import Advance
from handful.backbones.readers import Reader
from handful.backbones.weights import load_weights, save_weights
from handful.model.features import Features
from handful.model.view import Scores
from handful.records import Floats, Record

_FILE = "head.safetensors"


@dataclass(frozen=True, eq=False)
class HeadView:
    kind: ClassVar[str] = "head"
    prompt_view: ClassVar[None] = None
    features: Features
    weight: Floats  # (classes, features)
    bias: Floats  # (classes,)

    def read(self, records: Sequence[Record], advance: Advance, before: Floats | None) -> Scores:
        blocks = self.features.read(records, advance)
        return Scores(self.score(blocks.joined()), blocks.shortened, blocks)

    def score(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weight.T + self.bias)

    def save(self, folder: Path) -> dict[str, Any]:
        tensors = {"head.weight": torch.tensor(self.weight), "head.bias": torch.tensor(self.bias)}
        save_weights(tensors, folder / _FILE)
        readers = [
            reader.save(folder / (f"reader-{number}" if number > 1 else "encoder"))
            for number, reader in enumerate(self.features.readers, start=1)
        ]
        return {
            "file": _FILE,
            "readers": readers,
            "ngram_buckets": self.features.n_buckets,
            "digits": self.features.digits,
        }

    @classmethod
    def load(cls, folder: Path, entry: Mapping[str, Any], device: torch.device) -> Self:
        tensors = load_weights(folder / entry["file"])
        readers = [Reader.load(folder, each, device) for each in entry["readers"]]
        features = Features(readers, entry["ngram_buckets"], entry["digits"])
        return cls(features, tensors["head.weight"].numpy(), tensors["head.bias"].numpy())
