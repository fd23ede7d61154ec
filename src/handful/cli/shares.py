"""``handful shares``."""

from pathlib import Path
from typing import Annotated

import typer

from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.cli.table_options import as_flags, open_files, open_pool, reads_tables
from handful.errors import command_line, note
from handful.tables import ReadOptions

_AUDIT = "A labelled random sample of the pool, which gives intervals. Repeat it for several."
_BY = (
    "Also for each value of this column, each month if it holds dates, or each 'file', with what "
    "differs. Two give a cross-table."
)
_LABELLED = "People's labels for other rows, which count as known. Repeat it for several."
_WEIGHT = "The column of survey weights."
_QUOTES = "Also give this many typical texts for each label."
_OUTPUT = "Also write a report (.html, .xlsx), a table (.csv, .json) or a chart (.png, .svg, .pdf)."


@reads_tables
def shares(
    model: shared.AnyModel,
    pools: Annotated[list[str], typer.Argument(metavar="POOL...", help="Tables of texts.")],
    *,
    audit: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_AUDIT)] = None,
    labelled: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_LABELLED)] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help=_BY)] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help=_WEIGHT)] = None,
    quotes: Annotated[int, typer.Option(min=0, max=50, metavar="N", help=_QUOTES)] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    as_json: shared.AsJson = False,
    device: shared.Device = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Report each label's share of the texts, and what has changed."""
    from handful.loading import SavedModel

    found = SavedModel(model, device).shares(
        [open_pool(pool, options) for pool in pools],
        open_files(audit, options),
        by=tuple(by or ()),
        weight=weight,
        labelled=open_files(labelled, options),
        quotes=quotes,
        report=output,
        force=force,
    )
    if as_json:
        show_json(found)
    else:
        show(found.text)
    if not audit:
        draw = command_line("select", pools[0], "--audit", *as_flags(options), "-o", "audit.xlsx")
        note(f"For intervals, label an audit: {draw}")
