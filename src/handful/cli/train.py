"""``handful train``."""

from pathlib import Path
from typing import Annotated

import typer

import handful
from handful import defaults
from handful._util.outputs import claim, work_folder
from handful.cli import options as shared
from handful.cli.printing import show
from handful.cli.table_options import open_files, open_pool, reads_tables, task_of
from handful.errors import HandfulError, command_line
from handful.tables import ReadOptions
from handful.training.recipes import resolve_settings

_LABELLED = "Tables of texts and their labels. With none, give --labels and --pool."
_POOL = "Unlabelled texts of the same kind, to learn from as well. It takes longer."
_WEAK = "Cheap labels, such as an LLM's or a rule's, to learn from as well. Repeat it for several."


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
    full_task, changes = task_of(task, options, prompts), shared.split_settings(assignments)
    also_read = [task, *resolve_settings(recipe, model, changes).backbones()]
    if not (labelled or pool or weak):
        raise HandfulError("Give a file of labelled texts or, to do without, --labels and --pool.")

    from handful.storage.manifest import check_replaceable

    check_replaceable(output)
    inputs = [*(labelled or ()), pool, *(weak or ())]
    with (
        claim(output, force=force, folder=True, inputs=inputs, also_read=also_read),
        work_folder(output) as work,
    ):
        tables, sources = open_files(labelled, options) or [], open_files(weak, options)
        unlabelled = open_pool(pool, options) if pool else None
        classifier = handful.Classifier(
            recipe=recipe,
            model=model,
            task=full_task,
            labels=shared.split_labels(labels),
            settings=changes,
            device=device,
            random_state=seed,
        )
        classifier.fit(tables, pool=unlabelled, weak=sources, work=work).save(output)
    next_step = command_line("predict", output, "TEXTS", "-o", "predictions.csv")
    show(f"{classifier.summary()}\n\nSaved to {output}. Next: {next_step}")
