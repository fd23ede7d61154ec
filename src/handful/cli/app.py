"""The commands under one name, and how they end."""

import logging
import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

import handful
from handful._util.markup import printable
from handful._util.outputs import NO_ROOM, write_error
from handful._util.wildcards import arguments
from handful.errors import HandfulError, logger

_PANELS = {
    "The everyday job": (
        "label",
        "inspect",
        "themes",
        "select",
        "train",
        "evaluate",
        "predict",
        "shares",
        "agree",
    ),
    "For engineers": ("ask", "export", "serve"),
    "From the papers": ("words", "study"),
}
COMMANDS = {name: panel for panel, names in _PANELS.items() for name in names}
_OUT_OF_MEMORY = re.compile("out of memory|not enough memory|can't allocate memory")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"handful {handful.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A text classifier you can trust from a handful of labels."""


class _Command(TyperCommand):
    """Refuses a flag that takes one value and is given twice, where Click would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            takes_one = not (option.multiple or getattr(option, "is_flag", True))
            if takes_one and given.count(option) > 1:
                raise HandfulError(
                    f"{option.opts[0]} is given twice, and takes one value. Give it once."
                )
        return super().parse_args(ctx, args)


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name, panel in COMMANDS.items():
        command = getattr(import_module(f"handful.cli.{name}"), name)
        app.command(name, cls=_Command, rich_help_panel=panel)(command)
    return app


def _tell(message: str) -> None:
    # Looked up on each call, because a progress bar swaps stderr to keep lines above itself.
    sys.stderr.write(printable(message) + "\n")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _tell(f"Warning: {message}")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Left to themselves, these end the process with its temporary files in place."""
    ends = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    taken = [each for each in ends if signal.getsignal(each) == signal.SIG_DFL]  # not nohup's
    for each in taken:
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def _explain(error: OSError) -> str:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again on leaving, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if error.errno in NO_ROOM:
        return str(write_error(error.filename or "the output", error))
    return f"{error.strerror}: {error.filename}." if error.filename else f"{error}."


def _fail(message: object) -> NoReturn:
    _tell(f"Error: {message}")
    sys.unraisablehook = lambda _: None  # a half-written workbook complains as it is collected
    sys.exit(2)


def main(args: list[str] | None = None) -> None:
    """Run one command. A user's mistake exits 2 and Ctrl-C exits 130, with no traceback."""
    notes, level = _Notes(), logger.level
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(), _unwinding_on_signals():
            warnings.showwarning = _show_warning
            warnings.simplefilter("always", handful.HandfulWarning)
            build_app()(arguments() if args is None else args, prog_name="handful")
    except HandfulError as error:
        _fail(error)
    except ModuleNotFoundError as error:
        _fail(
            f"This needs {str(error.name).partition('.')[0]}, which is not installed. The lite "
            "install only runs exports. For the whole of handful, run in a clone: pip install ."
        )
    except OSError as error:
        _fail(_explain(error))
    except (MemoryError, RuntimeError) as error:
        # torch reports a lack of memory as a RuntimeError, worded differently on each device.
        if isinstance(error, RuntimeError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        _fail("Out of memory. Close other programs, or use a smaller --model.")
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
