"""``handful ask``."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import handful
from handful import defaults
from handful._util.outputs import STANDARD_STREAM, work_folder
from handful._util.sampling import draw_candidates
from handful.cli import options as shared
from handful.cli.table_options import OutputFormat, open_files, open_pool, reads_tables, task_of
from handful.errors import HandfulError, note, plural
from handful.records import Record
from handful.tables import Inputs, ReadOptions, check_output
from handful.tables.headings import AUDIT_LABEL, LLM_ANSWER, is_selection
from handful.tables.sheets import claim_table
from handful.tables.texts import Texts
from handful.tables.writers import (
    choose_format,
    output_columns,
    plain_cell,
    some_rows,
    write_output,
)
from handful.task import Task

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
    if n and every_row:
        raise HandfulError("-n asks about a sample, and --all about every row. Give one of them.")
    codebook, table = task_of(task, options), open_pool(pool, options)
    is_audit = AUDIT_LABEL in table.columns
    every_row = every_row or (n is None and (is_audit or is_selection(table.columns)))
    check_output(output, table, output_format, selection=not every_row)
    texts, tables = Inputs(codebook).texts(table), open_files(labelled, options)
    rows = _rows_to_ask(texts, None if every_row else n or defaults.ASK_ROWS, seed, codebook)
    inputs = [pool, *(labelled or ())]
    with (
        claim_table(output, force=force, inputs=inputs, also_read=[task], source=table),
        nullcontext() if output == STANDARD_STREAM else work_folder(Path(output)) as work,
    ):
        answers = handful.ask(
            Texts.of(list(rows.values()), texts.fields),
            task=codebook,
            url=url,
            llm=llm,
            labelled=tables,
            concurrency=concurrency,
            journal=work and work / "answers",
        )
        cells = dict(zip(rows, map(plain_cell, answers), strict=True))
        columns = output_columns(table, [LLM_ANSWER, "llm"])  # neither is one that people label in
        written = some_rows(
            table, cells.keys(), columns, lambda at, row: [*row, cells[at], llm], codebook.labels
        )
        write_output(written, output, choose_format(output, table, output_format))
    if output != STANDARD_STREAM:
        n_answered = sum(each is not None for each in answers)
        use = f"evaluate --against {LLM_ANSWER}" if is_audit else "train --weak"
        note(
            f"Wrote {plural(len(rows), 'row')} to {output}, {n_answered:,} of them with an answer "
            f"in {LLM_ANSWER!r}. Give it to `{use}`."
        )


def _rows_to_ask(texts: Texts, limit: int | None, seed: int, task: Task) -> dict[int, Record]:
    """A sample, by position. If that has every text, it has the copies and blank rows too."""
    (name,), sample = texts.parts, draw_candidates(texts, limit, seed, ignore=task.ignore)
    if not sample.records:
        raise HandfulError(f"{name} has no text to ask about. Check --text-column.")
    rows = dict(zip(sample.positions, sample.records, strict=True))
    if sample.is_whole_pool:
        return rows | dict(enumerate(texts))
    note(f"Drew {plural(len(rows), 'text')} of {name} at random. --all takes every row.")
    return rows
