"""From a table of texts to its rows, or a sample of them, with an LLM's answers."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path

from handful import defaults
from handful._util.outputs import STANDARD_STREAM, work_folder
from handful._util.sampling import draw_candidates
from handful.asking.asker import Asker
from handful.errors import HandfulError, note, plural
from handful.records import Label, Record, RowLabel
from handful.tables import (
    ReadOptions,
    Table,
    check_output,
    find_fields,
    open_table,
    read_labelled,
    read_records,
    read_task,
)
from handful.tables.headings import AUDIT_LABEL, LLM_ANSWER, is_selection
from handful.tables.sheets import claim_table
from handful.tables.writers import changed_error, choose_format, output_columns, write_output
from handful.tables.writers.output import Output


def ask_file(
    pool: str,
    codebook: Path,
    labelled: Sequence[str],
    options: ReadOptions,
    *,
    url: str,
    llm: str,
    n: int | None,
    every_row: bool,
    concurrency: int,
    seed: int,
    output: str,
    output_format: str | None,
    force: bool,
) -> None:
    if n and every_row:
        raise HandfulError("-n asks about a sample, and --all about every row. Give one of them.")
    task, table = read_task(codebook), open_table(pool, replace(options, label_column=None))
    task = options.applied_to(task)
    every_row = every_row or (n is None and _is_sheet(table))
    check_output(output, table, output_format, selection=not every_row)
    fields, examples = find_fields(table, task.fields), None
    if labelled:
        options = options.for_task(task)
        examples = read_labelled(
            labelled,
            options,
            list(fields),
            fields,
            task.labels,
            codebook=task.codebook,
            strict=False,
        )
    asker = Asker(task, url, llm, examples, concurrency)
    limit = None if every_row else n or defaults.ASK_ROWS
    sample = draw_candidates(read_records(table, fields), limit, seed, ignore=task.ignore)
    if not sample.records:
        raise HandfulError(f"{table.name} has no text to ask about. Check --text-column.")
    rows: dict[int, Record] = dict(zip(sample.positions, sample.records, strict=True))
    if sample.is_whole_pool:  # copies and blanks too, so that a sheet stays whole
        rows |= enumerate(read_records(table, fields))
    else:
        note(f"Drew {plural(len(rows), 'text')} of {table.name} at random. --all takes every row.")
    inputs = [pool, *labelled]
    with (
        claim_table(output, force=force, inputs=inputs, also_read=[codebook], source=table),
        nullcontext() if output == STANDARD_STREAM else work_folder(Path(output)) as work,
    ):
        answers = asker.answers(list(rows.values()), work / "answers" if work else None)
        by_position = dict(zip(rows, answers, strict=True))
        kind = choose_format(output, table, output_format)
        write_output(_with_answers(table, by_position, llm, task.labels), output, kind)
    if output != STANDARD_STREAM:
        n_answered = sum(each is not None for each in answers)
        use = f"evaluate --against {LLM_ANSWER}" if AUDIT_LABEL in table.columns else "train --weak"
        note(
            f"Wrote {plural(len(rows), 'row')} to {output}, {n_answered:,} of them with an answer "
            f"in {LLM_ANSWER!r}. Give it to `{use}`."
        )


def _is_sheet(table: Table) -> bool:
    return is_selection(table.columns) or AUDIT_LABEL in table.columns


def _with_answers(
    table: Table, answers: Mapping[int, RowLabel | None], llm: str, labels: Sequence[Label]
) -> Output:
    """The answered rows, in input order. No added column is one that people label in."""
    rows = [[*row, answers[at], llm] for at, row in enumerate(table.rows()) if at in answers]
    if len(rows) != len(answers):
        raise changed_error(table)
    columns = output_columns(table, [LLM_ANSWER, "llm"])
    is_ascii = all(str(cell).isascii() for cell in chain(columns, *rows))
    return Output(table, columns, rows, not is_ascii, positions=answers.keys(), labels=labels)
