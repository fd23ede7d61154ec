"""``handful evaluate``."""

import json
from pathlib import Path
from typing import Annotated

import typer

from handful._util.markup import aligned
from handful.cli import options as shared
from handful.cli.printing import show
from handful.cli.table_options import reads_tables
from handful.errors import note
from handful.tables import ReadOptions

_PRECISION = "Find the confidence from which each label is right this often, such as 0.9."
_SAVE = "Store those thresholds in the model, which then leaves less sure rows blank."
_AGAINST = "Compare with another model, or with a column of answers, on the same rows."
_LABELLED = "Rows that the model was trained on, if it cannot tell them itself, to leave out."


@reads_tables
def evaluate(
    model: shared.AnyModel,
    files: shared.LabelledFiles,
    *,
    precision: Annotated[float | None, typer.Option(metavar="P", help=_PRECISION)] = None,
    save: Annotated[bool, typer.Option("--save", help=_SAVE)] = False,
    against: Annotated[str | None, typer.Option(metavar="OTHER", help=_AGAINST)] = None,
    labelled: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_LABELLED)] = None,
    as_json: shared.AsJson = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML page.")
    ] = None,
    device: shared.Device = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Measure a model on labelled rows that it was not trained on."""
    from handful.commands.evaluate import evaluate_files
    from handful.reports.evaluation import class_rows, comparison, headline

    found = evaluate_files(
        model,
        files,
        options,
        labelled=labelled or (),
        against=against,
        precision=precision,
        save=save,
        device=device,
        report=report,
        force=force,
    )
    if as_json:
        note(f"Measured on {found.scope()}")
        if found.thresholds:
            note(found.thresholds.promise())
        show(json.dumps(found.to_json(), indent=2))
        return
    for name, figure, interval in headline(found):
        show(f"{name} {figure:.1%}" + f" ({interval})" * bool(interval))
    show(f"on {found.scope()}")
    show("\n" + aligned([("label", "rows", "precision", "recall", "F1"), *class_rows(found)]))
    if against:
        show("\n" + "\n".join(comparison(found, against)))
    if found.thresholds:
        show(f"\n{aligned(list(found.thresholds.lines()))}\n\n{found.thresholds.promise()}")
