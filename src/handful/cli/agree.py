"""``handful agree``."""

import math
from typing import Annotated

import typer

import handful
from handful._util.markup import aligned
from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.cli.table_options import open_files, reads_tables
from handful.errors import plural
from handful.tables import ReadOptions

_FILES = "A table for each coder, with that coder's labels for the same texts."
_OUTPUT = "Also write the texts on which they differ, as a sheet that settles them."
# Krippendorff's own guidance.
_RELIABLE, _TENTATIVE = 0.8, 0.667


@reads_tables
def agree(
    files: Annotated[list[str], typer.Argument(metavar="LABELLED...", help=_FILES)],
    *,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    task: shared.TaskFile = None,
    as_json: shared.AsJson = False,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Measure how far coders agree, and list their disputes."""
    found = handful.agreement(open_files(files, options), task=task, disputes=output, force=force)
    if as_json:
        show_json(found)
        return
    show(f"The coders differ on {found['disputes']:,} of {plural(found['rows'], 'text')}.")
    if (alpha := found["alpha"]) is not None:
        verdict = "reliable" if alpha >= _RELIABLE else "enough for tentative conclusions"
        if alpha < _TENTATIVE:
            verdict = "too low to rely on. Sharpen the definitions at the top of this list"
        show(f"Krippendorff's alpha is {alpha:.2f}: {verdict}.")
    labels = [(label, own["rows"], own["kappa"]) for label, own in found["per_label"].items()]
    labels.sort(key=lambda row: math.inf if row[2] is None else row[2])
    rows = [(label, n, "" if kappa is None else f"{kappa:.2f}") for label, n, kappa in labels]
    show("\n" + aligned([("label", "rows", "kappa"), *rows]))
