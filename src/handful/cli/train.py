"""``handful train``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from handful import defaults
from handful._util.markup import aligned, excerpt
from handful.cli import options as shared
from handful.cli.printing import show
from handful.cli.table_options import reads_tables
from handful.errors import HandfulError, command_line
from handful.records import as_line
from handful.tables import ReadOptions, read_task
from handful.tables.cells import as_text
from handful.training.recipes import resolve_settings

_LABELLED = "Tables of texts and their labels. With none, give --labels and --pool."
_POOL = "Unlabelled texts of the same kind, to learn from as well. It takes longer."
_WEAK = "Cheap labels, such as an LLM's or a rule's, to learn from as well. Repeat it for several."
_N_SUSPECTS = 10


@reads_tables
def train(
    labelled: Annotated[
        list[str] | None, typer.Argument(metavar="[LABELLED]...", help=_LABELLED)
    ] = None,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The folder to write.")
    ],
    pool: Annotated[str | None, typer.Option(metavar="FILE", help=_POOL)] = None,
    weak: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_WEAK)] = None,
    recipe: shared.Recipe = defaults.RECIPE,
    model: shared.BaseModel = None,
    assignments: shared.Assignments = None,
    labels: shared.Labels = None,
    task: shared.TaskFile = None,
    prompts: shared.Prompts = None,
    seed: shared.Seed = defaults.SEED,
    device: shared.Device = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Train a classifier on labelled rows, or on the labels' names and a pool."""
    full_task = read_task(task).with_prompts(prompts)
    settings = resolve_settings(recipe, model, shared.split_settings(assignments))

    if not (labelled or pool or weak):
        raise HandfulError("Give a file of labelled texts or, to do without, --labels and --pool.")

    from handful.commands.train import train_files
    from handful.quality.estimate import NO_ESTIMATE

    trained, report, examples = train_files(
        labelled or [],
        pool,
        weak or [],
        options,
        task=full_task,
        labels=shared.split_labels(labels),
        recipe=recipe,
        settings=settings,
        device=device,
        seed=seed,
        output=output,
        force=force,
        task_file=task,
    )
    classes = [
        (label, count, ", ".join(words[:5]))
        for (label, words), count in zip(trained.words().items(), trained.counts, strict=True)
    ]
    bases = " and ".join(str(each["name"]) for each in trained.backbones) or "n-grams"
    source = f"{trained.n_rows:,} rows" if labelled else "the labels' names and the pool"
    if weak:
        source = f"{source} and cheap labels" if labelled else "cheap labels alone"
    show(f"Trained {bases} on {source} (recipe {recipe}).\n")
    show(
        aligned([("label", "rows", "label words" if trained.prompt_view else ""), *classes]) + "\n"
    )
    if trained.prompt_view:
        show(aligned([("prompts",), *((each.template,) for each in trained.task.prompts)]) + "\n")
    show("\n".join(trained.estimate.sentences() if trained.estimate else [NO_ESTIMATE]) + "\n")
    if report.sources:
        header = "cheap labels", "rows", "agree with yours", "alone they teach", "say in the model"
        show(aligned([header, *map(_source_row, report.sources)]) + "\n")
    if suspects := report.suspects[:_N_SUSPECTS]:
        doubts = [
            (
                examples.places[each.row],
                as_text(each.label),
                as_text(each.suggestion),
                excerpt(as_line(examples.records[each.row]), 60),
            )
            for each in suspects
        ]
        show(aligned([("check this label", "is", "may be", "text"), *doubts]) + "\n")
    next_step = command_line("predict", output, "TEXTS", "-o", "predictions.csv")
    show(f"Saved to {output}. Next: {next_step}")


def _source_row(source: dict[str, Any]) -> tuple[object, ...]:
    agree = f"{source['right']} of {source['checked']}" if source["checked"] else "no row in common"
    shares = ("" if source[key] is None else f"{source[key]:.0%}" for key in ("teaches", "say"))
    return source["name"], source["rows"], agree, *shares
