"""Frozen networks behind the feature cache. What the cache holds is read without torch."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

import handful
from handful._util.cluster import Cluster
from handful._util.parts import in_parts
from handful._util.per_process import loaded_once
from handful._util.progress import Advance, ignore
from handful.backbones import feature_cache
from handful.backbones.hub import locate
from handful.records import Floats

Item = TypeVar("Item")
"""What a network reads: a text, or a text and a statement."""

_RELEASE = handful.__version__  # looking it up takes milliseconds
_ITEMS_AT_ONCE = 512
_ITEMS_FOR_A_WORKER = 128


class Identity(NamedTuple):
    key: bytes  # a hash of all that features depend on beside the item, wherever it is stored
    widths: Sequence[int]  # of the blocks


class Frozen(ABC, Generic[Item]):
    """A network that turns an item into blocks of features, whichever items come with it."""

    @property
    @abstractmethod
    def identity(self) -> Identity: ...

    @abstractmethod
    def compute(self, items: Sequence[Item]) -> Floats:
        """A row for each item: its blocks side by side, then 1 if it had to be shortened."""

    @abstractmethod
    def save(self, folder: Path) -> dict[str, Any]:
        """Write the network into ``folder``, and return its entry for the manifest."""

    def read(
        self, items: Sequence[Item], advance: Advance = ignore, *, keep: bool = False
    ) -> tuple[list[Floats], list[bool]]:
        """The blocks, each (items, width), and which items had to be shortened.

        Features in the cache are reused, and with ``keep`` new ones go there. ``advance`` gets
        shares of the work, which add up to 1.
        """
        own, widths = self.identity
        keys = [digest(own, item) for item in items]
        rows = feature_cache.recall(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in rows}
        waiting = iter(missing)
        for part in self._compute_in_parts(list(missing.values())):
            fresh = {next(waiting): row for row in part}
            if keep:
                feature_cache.remember(fresh)
            rows |= fresh
            advance(len(fresh) / len(missing))
        advance(not missing)
        table = np.array([rows[key] for key in keys], np.float32).reshape(-1, sum(widths) + 1)
        *blocks, shortened = np.split(table, np.cumsum(widths), axis=1)
        return blocks, (shortened[:, 0] > 0).tolist()

    def embed(self, items: Sequence[Item], advance: Advance = ignore) -> Floats:
        """The last block alone: a text's embedding, or a pair's verdict. The features are kept."""
        return self.read(items, advance, keep=True)[0][-1]

    def _compute_in_parts(self, items: Sequence[Item]) -> Iterator[Floats]:
        return map(self.compute, in_parts(items, _ITEMS_AT_ONCE))


@dataclass(frozen=True, eq=False)
class Deferred(Frozen[Item]):
    """A network that is loaded only when an item is not in the cache.

    Its identity takes the weights' checksum, so that is cached too, under the files' dates.
    """

    load: Callable[..., Frozen[Item]]  # gets ``name`` and ``arguments``
    name: str
    arguments: tuple[object, ...]
    cluster: Cluster | None = None  # to compute on

    @cached_property
    def network(self) -> Frozen[Item]:
        return self.load(self.name, *self.arguments)

    @cached_property
    def identity(self) -> Identity:
        paths = sorted(locate(self.name).resolve().rglob("*"))
        files = [(str(x), x.stat().st_size, x.stat().st_mtime_ns) for x in paths if x.is_file()]
        source = digest(self.load.__qualname__, self.arguments, files)
        if (noted := feature_cache.recall([source]).get(source)) is not None:
            numbers = noted.astype(int).tolist()
            return Identity(bytes(numbers[: len(source)]), numbers[len(source) :])
        key, widths = self.network.identity
        feature_cache.remember({source: np.array([*key, *widths], np.float32)})
        return Identity(key, widths)

    def compute(self, items: Sequence[Item]) -> Floats:
        return self.network.compute(items)

    def save(self, folder: Path) -> dict[str, Any]:
        return self.network.save(folder)

    def _compute_in_parts(self, items: Sequence[Item]) -> Iterator[Floats]:
        if not self.cluster:
            return super()._compute_in_parts(items)
        name = str(Path(self.name).resolve()) if Path(self.name).is_dir() else self.name
        work = partial(_compute_on_worker, self.load, (name, *self.arguments))
        return self.cluster.map(work, in_parts(items, _ITEMS_FOR_A_WORKER))


def digest(*parts: object) -> bytes:
    """A key in the cache. Another release may read a text in another way, so its keys differ."""
    return hashlib.blake2b(ascii((_RELEASE, parts)).encode(), digest_size=16).digest()


def _compute_on_worker(
    load: Callable[..., Frozen[Item]], arguments: tuple[object, ...], items: Sequence[Item]
) -> Floats:
    with loaded_once((load, arguments), lambda: load(*arguments)) as network:
        return network.compute(items)
