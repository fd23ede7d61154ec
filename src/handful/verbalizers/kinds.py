"""Storing a verbalizer of any kind."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from handful.verbalizers.base import Verbalizer
from handful.verbalizers.vectors import ProtoVerbalizer, SoftVerbalizer
from handful.verbalizers.words import WordVerbalizer

_KINDS: tuple[type[Verbalizer], ...] = (WordVerbalizer, SoftVerbalizer, ProtoVerbalizer)


def pack(verbalizer: Verbalizer, prefix: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """A verbalizer's entry for JSON, and its tensors under names that start with ``prefix``."""
    content, tensors = verbalizer.pack()
    entry = {"kind": verbalizer.kind, **content, "tensors": {n: prefix + n for n in tensors}}
    return entry, {prefix + name: each.detach() for name, each in tensors.items()}


def unpack(entry: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Verbalizer:
    kind = {each.kind: each for each in _KINDS}[entry["kind"]]
    return kind.unpack(entry, {name: tensors[key] for name, key in entry["tensors"].items()})
