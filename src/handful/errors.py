"""How handful speaks to its user: errors, warnings and notes."""

import difflib
import importlib
import logging
import re
import shlex
import sys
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
    quote = _quote_on_windows if sys.platform == "win32" else shlex.quote
    return " ".join(["handful", *(quote(str(word)) for word in words)])


def _quote_on_windows(word: str) -> str:
    """Put ``word`` in double quotes or, if the shell would expand "$50" there, in single ones."""
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    if re.search(r'[$`"“”„]|%.*%', word):
        if (shell := _shell()) in ("powershell", "pwsh"):
            return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
        if shell != "cmd":
            return shlex.quote(word)
    # Backslashes before a quote are doubled. cmd expands %OS%, but not %"OS"%.
    parts = word.split("%") if word.count("%") > 1 else [word]
    escaped = (re.sub(r'(\\*)("|$)', r"\1\1\2\2", part) for part in parts)
    return "%".join(f'"{part}"' for part in escaped)


def _shell() -> str:
    import shellingham

    try:
        return str(shellingham.detect_shell()[0])
    except OSError:
        return "cmd"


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
