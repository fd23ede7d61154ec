"""The flags that say how to read a table, declared once for every command that reads one."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from handful.cli.options import split_labels
from handful.tables import ReadOptions, Table, open_table, read_task
from handful.tables.readers import TEXT_READERS
from handful.tables.writers import WRITERS
from handful.task import Task

OutputFormat = Annotated[
    str | None,
    typer.Option(
        "--output-format",
        metavar="FORMAT",
        help=f"One of {', '.join(WRITERS)}. By default, the output's extension decides.",
    ),
]

# Field of ReadOptions -> flag, type, placeholder and help.
_FLAGS: dict[str, tuple[str, Any, str, str]] = {
    "text_columns": (
        "--text-column",
        list[str],
        "COLUMN",
        "The texts' column, by name or number. Repeat it to join several.",
    ),
    "each": ("--each", bool, "", "With several --text-column, each cell is a text of its own."),
    "pair_column": ("--pair-column", str, "COLUMN", "The second text of a pair."),
    "entity_column": ("--entity-column", str, "COLUMN", "The entity to classify in each text."),
    "label_column": (
        "--label-column",
        list[str],
        "COLUMN",
        "The labels' column. Repeat it for tick columns, or for several labels a text.",
    ),
    "multi_label": ("--multi-label/--single-label", bool, "", "A text has any number of labels."),
    "sheet": ("--sheet", str, "SHEET", "A workbook's sheet, by name or number."),
    "header_row": ("--header-row", int, "N", "The row with the column names; 0 if there is none."),
    "input_format": ("--input-format", str, "FORMAT", f"One of {', '.join(TEXT_READERS)}."),
    "encoding": ("--encoding", str, "NAME", "Such as cp1252 or gb18030."),
    "separator": ("--separator", str, "CHAR", "What separates cells: a character, or 'tab'."),
    "quote": ("--quote", str, "CHAR", "What encloses cells: a character, or 'none'."),
}
_PANEL = "Reading files (found from the file if left out)"


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the flags in place of the parameter ``options``, and pass them on as that."""

    @functools.wraps(command)
    def with_flags(*args: Any, **kwargs: Any) -> None:
        given = {name: kwargs.pop(name, None) for name in _FLAGS}
        given["text_columns"] = tuple(given["text_columns"] or ())
        given["each"] = bool(given["each"])
        labels = tuple(given["label_column"] or ())
        given["label_column"] = labels[0] if len(labels) == 1 else labels or None
        command(*args, **kwargs, options=ReadOptions(**given))

    signature = inspect.signature(command, eval_str=True)
    own = [parameter for name, parameter in signature.parameters.items() if name != "options"]
    parameters = [*own, *map(_parameter, _FLAGS)]
    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def open_files(files: Sequence[str] | None, options: ReadOptions) -> list[Table] | None:
    """The files as tables, or None if there are none, which is how Python is told so."""
    return [open_table(file, options) for file in files] if files else None


def open_pool(file: str, options: ReadOptions) -> Table:
    """Open a file of texts without ``--label-column``, which is meant for the labelled files."""
    return open_table(file, replace(options, label_column=None))


def task_of(
    file: Path | None, options: ReadOptions, prompts: str | None = None, labels: str | None = None
) -> Task:
    """The task that ``--task``, ``--prompts``, ``--labels`` and ``--multi-label`` describe."""
    task = read_task(file).with_prompts(prompts).with_labels(split_labels(labels))
    return task.with_multi_label(options.multi_label)


def as_flags(options: ReadOptions) -> list[str]:
    """The flags that were given, for a command to suggest."""
    words = []
    for name, (flag, kind, _, _) in _FLAGS.items():
        given = getattr(options, name)
        if given == getattr(ReadOptions(), name):
            continue
        for each in given if isinstance(given, tuple | list) else [given]:
            words += [flag.split("/")[not each]] if kind is bool else [flag, str(each)]
    return words


def _parameter(name: str) -> inspect.Parameter:
    flag, kind, placeholder, description = _FLAGS[name]
    option = typer.Option(flag, metavar=placeholder, help=description, rich_help_panel=_PANEL)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
