"""``handful select``."""

import re
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import handful
from handful import defaults
from handful._util.outputs import STANDARD_STREAM
from handful.annotations import Origin
from handful.cli import options as shared
from handful.cli.table_options import OutputFormat, as_flags, open_files, reads_tables, task_of
from handful.errors import HandfulError, command_line, note, plural
from handful.tables import ReadOptions, check_output, open_table, write_sheet
from handful.tables.corrections import write_recoding
from handful.tables.sheets import claim_table

_STRATEGY = (
    "auto (the default), random, kmeans, ipusd, entropy, lowest-confidence, breaking-ties, pp-kl, "
    "cal or badge."
)
_CANDIDATES = (
    "How many texts to choose among, or 'all'. By default, a random "
    f"{defaults.AUTO_CANDIDATES:,} to {defaults.MAX_CANDIDATES:,} for auto."
)
_MODEL = (
    "A trained model's folder to score with, or to stratify an audit by. For the papers' "
    "strategies, also a masked LM."
)
_COUNT = (
    f"How many rows to pick. By default, {defaults.ROWS_PER_LABEL} for each label, or "
    f"{defaults.AUDIT_ROWS} for an audit."
)
_LABELLED = "Learn from the rows labelled here, and skip them; or the audit to extend. Repeatable."
_RECODE = "Write the rows of --labelled whose label the codebook has split or retired."
_AUDIT = "Draw a true random sample of rows, to measure with and not to train on."
_FOR = "Spend every pick on finding these classes."


@reads_tables
def select(
    pool: Annotated[str, typer.Argument(metavar="POOL", help="A table of unlabelled texts.")],
    *,
    labels: shared.Labels = None,
    output: shared.OutputFile = "-",
    n: Annotated[int | None, typer.Option("-n", min=1, metavar="N", help=_COUNT)] = None,
    labelled: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_LABELLED)] = None,
    look_for: Annotated[str | None, typer.Option("--for", metavar="A,B", help=_FOR)] = None,
    audit: Annotated[bool, typer.Option("--audit", help=_AUDIT)] = False,
    recode: Annotated[bool, typer.Option("--recode", help=_RECODE)] = False,
    strategy: Annotated[str | None, typer.Option(metavar="NAME", help=_STRATEGY)] = None,
    candidates: Annotated[str | None, typer.Option(metavar="N", help=_CANDIDATES)] = None,
    task: shared.TaskFile = None,
    prompts: shared.Prompts = None,
    encoder: shared.Encoder = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help=_MODEL)] = None,
    seed: shared.Seed = defaults.SEED,
    device: shared.Device = None,
    scheduler: shared.Scheduler = None,
    output_format: OutputFormat = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Pick the rows most worth labelling."""
    full_task = task_of(task, options, prompts, labels)
    if recode and (audit or strategy not in (None, "random") or look_for or candidates):
        raise HandfulError(
            "--recode picks no rows. Leave out --audit, --strategy, --for and --candidates, or "
            "else --recode."
        )
    table, tables = open_table(pool, options), open_files(labelled, options)
    check_output(output, table, output_format, selection=True)
    inputs, also_read = [pool, *(labelled or ())], [task, model, encoder]
    with claim_table(output, force=force, inputs=inputs, also_read=also_read):
        if recode:
            n_rows = write_recoding(table, tables or (), full_task, output, output_format)
        else:
            picks = handful.select(
                table,
                n=n,
                strategy=strategy,
                labelled=tables,
                look_for=shared.split_labels(look_for) or (),
                audit=audit,
                candidates=candidates,
                task=full_task,
                encoder=encoder,
                model=model,
                scheduler=scheduler,
                device=device,
                random_state=seed,
            )
            origins = {int(row): getattr(row, "origin", Origin("picked")) for row in picks}
            write_sheet(
                table, origins, picks.task, output, fields=picks.fields, output_format=output_format
            )
            n_rows = len(picks)
    if output == STANDARD_STREAM:
        return
    pool, files = "POOL" if pool == STANDARD_STREAM else pool, [*(labelled or ()), output]
    wrote, reading = f"Wrote {plural(n_rows, 'row')} to {output}.", as_flags(options)
    if recode:
        note(f"{wrote} Label them, and give that file wherever you give the earlier ones.")
        return
    if audit:
        audits = [word for file in [*picks.audits, output] for word in ("--audit", file)]
        shares = command_line("shares", model or "model", pool, *audits, *reading)
        note(f"{wrote} Fill in audit_label on every row, then run: {shares}")
        return
    both = [*reading, *shared.given_flags(task=task, prompts=prompts, seed=seed or None)]
    again = shared.given_flags(
        labels=labels, strategy=strategy, candidates=candidates, encoder=encoder
    )
    again += shared.given_flags(model=model, output_format=output_format) + ["-n", n] * bool(n)
    again += [word for file in files for word in ("--labelled", file)]
    train = [
        *files,
        "--pool",
        pool,
        *both,
        *shared.given_flags(set=encoder and f"encoder={encoder}"),
    ]
    note(
        f"{wrote} Fill in their labels. Then pick more, which learns from them, or train:\n"
        f"  {command_line('select', pool, *again, *both, '-o', next_name(output))}\n"
        f"  {command_line('train', *train, '-o', 'model')}"
    )


def next_name(output: str) -> str:
    """A free name for the next round's file: todo-2.csv after todo.csv, and todo-3.csv after it."""
    path = Path(output)
    stem, number = re.fullmatch(r"(.*?)(?:-(\d{1,2}))?", path.stem, re.DOTALL).groups("1")  # type: ignore[union-attr]
    names = (path.with_stem(f"{stem}-{each}") for each in count(int(number) + 1))
    return str(next(name for name in names if not name.exists()))
