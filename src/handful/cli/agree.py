"""``handful agree``."""

import json
from typing import Annotated

import typer

from handful._util.markup import aligned
from handful.cli import options as shared
from handful.cli.printing import show
from handful.cli.table_options import reads_tables
from handful.errors import plural
from handful.tables import ReadOptions, read_task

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
    from handful.commands.corrections import agree_files

    found = agree_files(files, options, read_task(task), output=output, force=force)
    if as_json:
        show(json.dumps(found.to_json(), indent=2))
        return
    show(f"The coders differ on {len(found.disputed):,} of {plural(found.rows, 'text')}.")
    if found.alpha is not None:
        verdict = "reliable" if found.alpha >= _RELIABLE else "enough for tentative conclusions"
        if found.alpha < _TENTATIVE:
            verdict = "too low to rely on. Sharpen the definitions at the top of this list"
        show(f"Krippendorff's alpha is {found.alpha:.2f}: {verdict}.")
    kappas = sorted(
        found.per_label.items(), key=lambda item: (item[1].kappa is None, item[1].kappa or 0)
    )
    rows = [(x, own.rows, "" if own.kappa is None else f"{own.kappa:.2f}") for x, own in kappas]
    show("\n" + aligned([("label", "rows", "kappa"), *rows]))
