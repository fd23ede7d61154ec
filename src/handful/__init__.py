"""A text classifier you can trust from a handful of labels.

The names in ``__all__`` are the public interface. Every submodule is private and may change.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from handful.errors import HandfulError, HandfulWarning

if TYPE_CHECKING:
    from handful.agreeing import agreement
    from handful.asking.asker import ask
    from handful.classifier import Classifier
    from handful.loading import load
    from handful.selection.selector import select
    from handful.selection.themes import themes
    from handful.tables.contents import read

__all__ = [
    "Classifier",
    "HandfulError",
    "HandfulWarning",
    "agreement",
    "ask",
    "load",
    "read",
    "select",
    "themes",
]

# These report on their use to their makers, unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# oneDNN, and torch for it, each keep 1,024 kernels, one for each shape. Nearly every batch here has
# a new shape, so in one training they would pile up to over a gigabyte.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")

# Importing torch takes seconds, which `handful --help` and `handful inspect` must not pay.
_HOMES = {
    "Classifier": "classifier",
    "agreement": "agreeing",
    "ask": "asking.asker",
    "load": "loading",
    "read": "tables.contents",
    "select": "selection.selector",
    "themes": "selection.themes",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("handful")
    if name in _HOMES:
        return getattr(import_module(f"handful.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'handful' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
