"""``handful ask``."""

from pathlib import Path
from typing import Annotated

import typer

from handful import defaults
from handful.cli import options as shared
from handful.cli.table_options import OutputFormat, reads_tables
from handful.tables import ReadOptions

_URL = (
    "An OpenAI-compatible server, such as http://localhost:11434/v1. If it needs a key, set "
    "HANDFUL_LLM_KEY."
)
_N = (
    f"How many texts to draw. By default {defaults.ASK_ROWS:,}, or every row of a sheet that "
    "handful wrote, such as an audit."
)
_LABELLED = "Labelled rows, of which the LLM is shown a few as examples."


@reads_tables
def ask(
    pool: Annotated[str, typer.Argument(metavar="POOL", help="A table of texts, or - for stdin.")],
    *,
    task: Annotated[
        Path, typer.Option(metavar="CODEBOOK", help="The labels and their descriptions.")
    ],
    url: Annotated[str, typer.Option("--url", metavar="URL", help=_URL)],
    llm: Annotated[str, typer.Option(metavar="NAME", help="The model's name on that server.")],
    output: shared.OutputFile,
    n: Annotated[int | None, typer.Option("-n", min=1, metavar="N", help=_N)] = None,
    every_row: Annotated[bool, typer.Option("--all", help="Ask about every row.")] = False,
    labelled: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_LABELLED)] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="The most requests under way at once.")
    ] = defaults.ASK_CONCURRENCY,
    seed: shared.Seed = defaults.SEED,
    output_format: OutputFormat = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Have your own LLM label texts by the codebook, to learn from or to compare with."""
    from handful.commands.ask import ask_file

    ask_file(
        pool,
        task,
        labelled or (),
        options,
        url=url,
        llm=llm,
        n=n,
        every_row=every_row,
        concurrency=concurrency,
        seed=seed,
        output=output,
        output_format=output_format,
        force=force,
    )
