"""``handful evaluate``."""

from pathlib import Path
from typing import Annotated

import typer

from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.cli.table_options import open_files, reads_tables
from handful.errors import HandfulError, note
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
    from handful.loading import SavedModel

    if save and precision is None:
        raise HandfulError("--save stores the thresholds for a precision. Add --precision 0.9.")
    saved = SavedModel(model, device)
    if save:
        saved.check_own_folder()
    found = saved.evaluate(
        open_files(files, options),
        precision=precision,
        keep=save,
        against=against,
        labelled=open_files(labelled, options),
        report=report,
        force=force,
    )
    if save:
        saved.save_thresholds()
        note(
            f"Saved the thresholds in {model}, which now answers {found['coverage']:.0%} of texts "
            "and leaves the others blank."
        )
    if as_json:
        note(found.basis)
        show_json(found)
    else:
        show(found.text)
