"""Results that are written down as they come, so that a repeat goes on after the last one."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")


def kept_lines(path: Path, after: Callable[[int], Iterable[Item]]) -> Iterator[Item]:
    """The n items that ``path`` holds as lines of JSON, and then those of ``after(n)``."""
    n_items = n_bytes = 0
    with path.open("a+b") as file:
        file.seek(0)
        for line in file:
            if line.endswith(b"\n"):  # a kill may have torn the last one
                n_items, n_bytes = n_items + 1, n_bytes + len(line)
                yield json.loads(line)
        file.truncate(n_bytes)
    for item in after(n_items):
        with path.open("a", encoding="ascii") as text:
            print(json.dumps(item), file=text)
        yield item
