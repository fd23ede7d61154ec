"""Arguments and flags that several commands share."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from handful.defaults import MODEL
from handful.errors import HandfulError
from handful.task.prompt_sets import PROMPT_SETS
from handful.training.recipes import RECIPES

_LABELS = """The names of all the classes. Quote one that has a comma: 'staff,"food, drink"'."""

TrainedFolder = Annotated[
    str, typer.Argument(metavar="MODEL", help="A folder that `handful train` wrote.")
]
AnyModel = Annotated[
    str, typer.Argument(metavar="MODEL", help="A folder that `handful train` or `export` wrote.")
]
LabelledFiles = Annotated[
    list[str], typer.Argument(metavar="LABELLED...", help="Tables of texts and their labels.")
]
OutputFile = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="Where to write; - is stdout.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Labels = Annotated[str | None, typer.Option("--labels", metavar="A,B,C", help=_LABELS)]
TaskFile = Annotated[
    Path | None,
    typer.Option(
        "--task",
        metavar="FILE",
        help="The codebook: a table of labels and their definitions, or TOML.",
    ),
]
Prompts = Annotated[
    str | None,
    typer.Option(
        "--prompts",
        metavar="SET",
        help=f"One of {', '.join(PROMPT_SETS)}. By default, chosen from the data.",
    ),
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Device = Annotated[
    str | None,
    typer.Option("--device", metavar="NAME", help="cpu, cuda or mps. By default, the fastest."),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
]
Host = Annotated[str, typer.Option("--host", metavar="ADDRESS", help="Where to listen.")]
Port = Annotated[int, typer.Option("--port", min=0, max=65535, help="0 picks a free one.")]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        envvar="HANDFUL_TOKEN",
        metavar="SECRET",
        help="Admit only clients that send this.",
    ),
]
Recipe = Annotated[
    str, typer.Option("--recipe", metavar="NAME", help=f"One of {', '.join(RECIPES)}.")
]
BaseModel = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help=f"The masked LM to finetune, by name or folder. By default, {MODEL} for English.",
    ),
]
Encoder = Annotated[
    str | None,
    typer.Option(
        "--encoder",
        metavar="NAME",
        help="The sentence encoder that reads the pool. By default, the one that training uses.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as runs=5."),
]


def split_labels(labels: str | None) -> list[str] | None:
    if labels is None:
        return None
    rows = csv.reader(labels.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def split_settings(assignments: list[str] | None) -> dict[str, str]:
    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise HandfulError(f"--set {assignment} has no value. Write it as --set NAME=VALUE.")
        settings[name.strip().replace("-", "_")] = value
    return settings


def given_flags(**flags: object) -> list[object]:
    """The flags that have a value, as the words of a command to suggest."""
    given = {name.replace("_", "-"): value for name, value in flags.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name}", value)]
