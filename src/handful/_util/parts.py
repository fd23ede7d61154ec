"""Working through many items a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def in_parts(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of ``size`` items, and a last one with the rest."""
    items = iter(items)
    while part := list(islice(items, size)):
        yield part
