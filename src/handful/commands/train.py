"""From labelled files to a model folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handful._util.outputs import claim, work_folder
from handful._util.sampling import draw_candidates
from handful.defaults import MAX_CANDIDATES
from handful.errors import note, plural
from handful.model.trained import Model
from handful.records import Examples, is_blank
from handful.storage.manifest import check_replaceable
from handful.storage.trained import save_model
from handful.tables import ReadOptions, find_fields, open_table, read_labelled, read_records
from handful.tables.weak import read_weak
from handful.task import Task
from handful.task.prompts import quoting
from handful.training.fitting import Report, fit
from handful.training.recipes import Settings


def train_files(
    labelled: Sequence[str],
    pool: str | None,
    weak: Sequence[str],
    options: ReadOptions,
    *,
    task: Task,
    labels: Sequence[str] | None,
    recipe: str,
    settings: Settings,
    device: str | None,
    seed: int,
    output: Path,
    force: bool,
    task_file: Path | None,
) -> tuple[Model, Report, Examples]:
    task = task.with_labels(labels)
    options = options.for_task(task)
    check_replaceable(output)
    also_read = [task_file, *settings.backbones()]
    with claim(
        output, force=force, folder=True, inputs=[*labelled, pool, *weak], also_read=also_read
    ):
        with quoting(task.prompts):
            examples = Examples([], [], {}, [])
            if labelled:
                examples = read_labelled(
                    labelled, options, task.fields, known=task.labels, codebook=task.codebook
                )
        kept = [row for row, x in enumerate(examples.records) if not is_blank(x, task.ignore)]
        if n_ignored := len(examples.records) - len(kept):
            note(f"Left out {plural(n_ignored, 'row')} whose text the task ignores.")
            examples = examples.take(kept)
        if labels is not None or task.names_every_label:
            task.check_known(examples)
        unlabelled = []
        if pool is not None:
            table = open_table(pool, replace(options, label_column=None))
            wanted = list(examples.fields) or task.fields
            fields = find_fields(table, wanted, examples.fields, strict=False)
            examples = replace(examples, fields=examples.fields or fields)
            unlabelled = draw_candidates(
                read_records(table, fields), MAX_CANDIDATES, seed, ignore=task.ignore
            ).records
        sources = [read_weak(x, options, task.as_in(examples), examples.fields) for x in weak]
        if sources and not examples.fields:
            examples = replace(examples, fields=sources[0].fields)
        with work_folder(output) as work:
            trained, report = fit(
                examples,
                task,
                settings,
                recipe=recipe,
                device=device,
                seed=seed,
                pool=unlabelled,
                weak=sources,
                work=work,
            )
            check_replaceable(output)  # a file may have been put there meanwhile
            save_model(trained, output)
    return trained, report, examples
