"""``handful select``."""

from typing import Annotated

import typer

from handful import defaults
from handful._util.outputs import STANDARD_STREAM
from handful.cli import options as shared
from handful.cli.table_options import OutputFormat, as_flags, reads_tables
from handful.errors import HandfulError, command_line, note, plural
from handful.tables import ReadOptions, read_task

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
    full_task = read_task(task).with_prompts(prompts).with_labels(shared.split_labels(labels))
    full_task = options.applied_to(full_task)
    _check_one_job(
        audit=audit, recode=recode, strategy=strategy, look_for=look_for, candidates=candidates
    )

    from handful.commands.select import Selection, next_name

    job = Selection(
        pool, labelled or (), options, output, output_format, force, [task, model, encoder]
    )
    if audit:
        n_rows = job.audit(full_task, n=n, seed=seed, model=model, device=device)
    elif recode:
        n_rows = job.recode(full_task)
    else:
        from handful.selection.selector import Selector

        selector = Selector(
            full_task,
            n=n,
            strategy=strategy,
            look_for=shared.split_labels(look_for) or (),
            candidates=candidates,
            encoder=encoder,
            model=model,
            device=device,
            seed=seed,
        )
        n_rows = job.pick(selector, scheduler)
    if output == STANDARD_STREAM:
        return
    pool, files = "POOL" if pool == STANDARD_STREAM else pool, [*(labelled or ()), output]
    wrote, reading = f"Wrote {plural(n_rows, 'row')} to {output}.", as_flags(options)
    if recode:
        note(f"{wrote} Label them, and give that file wherever you give the earlier ones.")
        return
    if audit:
        audits = [word for file in [*job.audits, output] for word in ("--audit", file)]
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


def _check_one_job(
    *, audit: bool, recode: bool, strategy: str | None, look_for: str | None, candidates: str | None
) -> None:
    if audit and recode:
        raise HandfulError("--audit and --recode write different sheets. Give one of them.")
    if (audit or recode) and (strategy not in (None, "random") or look_for or candidates):
        what = (
            "An audit is a random sample of the whole pool" if audit else "--recode picks no rows"
        )
        raise HandfulError(
            f"{what}. Leave out --strategy, --for and --candidates, or else "
            f"--{'audit' if audit else 'recode'}."
        )
