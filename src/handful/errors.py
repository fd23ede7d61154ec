"""How handful speaks to its user: errors, warnings and notes."""

import difflib
import importlib
import logging
import os
import shlex
import subprocess
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

logger = logging.getLogger("handful")


class HandfulError(ValueError):
    """A problem that the user can fix. The message names the cause and the fix."""


class MissingFieldError(HandfulError):
    """The data has no column for a field that a prompt names."""

    field = ""


class HandfulWarning(UserWarning):
    """The work goes on, but its result may not be what the user wants."""


def warn(message: str) -> None:
    warnings.warn(message, HandfulWarning, stacklevel=3)


def note(message: str) -> None:
    """Report a choice that was made for the user. The command line prints notes to stderr."""
    logger.info("%s", message)


def listing(items: Sequence[object], limit: int = 8) -> str:
    """The first few items, quoted, for use in a message."""
    shown = ", ".join(repr(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def command_line(*words: object) -> str:
    """A command to suggest, quoted for the user's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["handful", *map(str, words)])


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> HandfulError:
    """The error for a name that is not among ``choices``."""
    choices = list(choices)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return HandfulError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def require(module: str, *, extra: str, purpose: str = "This") -> Any:
    """Import an optional dependency."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise HandfulError(
            f"{purpose} needs {module}, which comes with handful's extra {extra!r}. "
            f'In a clone, run: pip install ".[{extra}]"'
        ) from error
