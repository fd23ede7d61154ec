"""``handful inspect``."""

from typing import Annotated

import typer

from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.cli.table_options import reads_tables
from handful.tables import ReadOptions, open_table
from handful.tables.contents import Contents


@reads_tables
def inspect(
    file: Annotated[str, typer.Argument(help="A table, a folder of texts, or - for stdin.")],
    *,
    as_json: shared.AsJson = False,
    options: ReadOptions,
) -> None:
    """Show how a file is read: its format, columns, rows and labels."""
    contents = Contents(open_table(file, options))
    if not as_json:
        show(str(contents))
    if contents.refusal:
        raise contents.refusal
    if as_json:
        show_json(contents.summary)
