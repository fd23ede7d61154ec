"""From a model's folder and a pool's file to an export."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from handful._util.outputs import claim, work_folder
from handful.backbones.devices import cpu_if_too_large, pick_device
from handful.commands.reading import annotations_for
from handful.export.distillation import Distillation
from handful.storage import manifest
from handful.storage.opening import find_folder
from handful.storage.trained import load_model
from handful.tables import ReadOptions, find_fields, open_table, read_records


@cpu_if_too_large
def export_model(
    name: str,
    pool: str,
    labelled: Sequence[str],
    options: ReadOptions,
    *,
    output: Path,
    student: str | None,
    max_rows: int,
    device: str | None,
    seed: int,
    force: bool,
) -> dict[str, Any]:
    """Returns the report of the export's check."""
    folder, table = find_folder(name), open_table(pool, replace(options, label_column=None))
    manifest.check_replaceable(output)
    inputs = [str(folder), pool, *labelled]
    with (
        claim(output, force=force, folder=True, inputs=inputs, also_read=[student]),
        work_folder(output) as work,
    ):
        teacher = load_model(folder, pick_device(device))
        given = annotations_for(teacher, labelled, options, "training")
        texts = read_records(table, find_fields(table, teacher.fields, teacher.columns))
        distillation = Distillation(teacher, texts, given, student, max_rows, device, seed)
        answers = distillation.ask(teacher, work / manifest.model_id(folder))
        del teacher  # which frees its memory for the student
        return distillation.teach(answers, output)
