"""From a pool file to its themes, and a draft of a codebook."""

from pathlib import Path

from handful._util.outputs import claim_output
from handful.errors import HandfulError
from handful.selection.grouping import Theme
from handful.selection.themes import ThemeFinder
from handful.tables import ReadOptions, find_fields, open_table, read_records
from handful.tables.codebook import write_codebook


def themes_in_file(
    finder: ThemeFinder, pool: str, options: ReadOptions, codebook: Path | None
) -> list[Theme]:
    """No flag replaces a ``codebook``, since someone may have written definitions in it."""
    if codebook and codebook.suffix.lower() not in (".xlsx", ".csv"):
        raise HandfulError("A codebook is written as .xlsx or .csv. Name it codebook.xlsx.")
    if codebook and codebook.exists():
        raise HandfulError(f"{codebook} exists. Choose another output, or delete it yourself.")
    table = open_table(pool, options)
    with claim_output(codebook, force=False, inputs=[pool], also_read=[finder.folder]):
        fields = find_fields(table, finder.fields, finder.columns)
        found = finder.find(lambda: read_records(table, fields))
        if codebook and found:
            task = finder.draft(found)
            write_codebook(codebook, task.labels, task.codebook)
    return found
