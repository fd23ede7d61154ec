"""``handful export``."""

from pathlib import Path
from typing import Annotated

import typer

from handful import defaults
from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.cli.table_options import open_files, open_pool, reads_tables
from handful.export import require_onnx
from handful.tables import ReadOptions

_STUDENT = f"The encoder to teach. By default, {defaults.SMALL_ENCODER} for English."


@reads_tables
def export(
    model: shared.TrainedFolder,
    *,
    pool: Annotated[str, typer.Option(metavar="FILE", help="Unlabelled texts to teach with.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ],
    labelled: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Labelled rows to teach with too.")
    ] = None,
    student: Annotated[str | None, typer.Option(metavar="NAME", help=_STUDENT)] = None,
    max_rows: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most texts to take from the pool.")
    ] = defaults.MAX_EXPORT_ROWS,
    as_json: shared.AsJson = False,
    seed: shared.Seed = defaults.SEED,
    device: shared.Device = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Distil a model into a small, fast, standard classifier, with ONNX."""
    require_onnx()

    from handful.export.card import summarise
    from handful.export.distillation import export_model
    from handful.storage.opening import find_folder

    report = export_model(
        find_folder(model),
        output,
        open_pool(pool, options),
        open_files(labelled, options),
        student=student,
        max_rows=max_rows,
        device=device,
        seed=seed,
        force=force,
    )
    if as_json:
        show_json(report)
    else:
        show(f"Exported to {output}.\n{summarise(report)}")
