"""The column ``drawn``, in which a sheet says how each of its rows was chosen: a stored format.

A cell is a URL's query, such as ``how=picked&column.text=Comment``. That is plain ASCII with no
separator or quote, so it survives any spreadsheet program.
"""

from typing import Any, get_args
from urllib.parse import parse_qs, urlencode

from handful.annotations import Draw, Drawn, How, Origin
from handful.errors import HandfulError
from handful.tables.cells import Cell

DRAWN = "drawn"
SAMPLE = "sample"
STRATIFIED = f"stratified: keep the column {DRAWN}"
"""In ``SAMPLE``. Without its ``DRAWN`` such a sheet would pass for a plain random sample."""
_COLUMN = "column."
_START = "how="


def origin_cell(origin: Origin) -> str:
    content: dict[str, Any] = {"how": origin.how}
    content |= {_COLUMN + field: columns for field, columns in origin.fields.items()}
    if drawn := origin.drawn:
        content |= drawn.draw._asdict() | drawn._asdict() | {"chance": f"{drawn.chance:.4g}"}
        del content["draw"]
    elif origin.for_audit:
        content["for"] = "audit"
    content["splits"] = origin.splits
    return urlencode({key: value for key, value in content.items() if value != ""}, doseq=True)


def read_origin(cell: Cell, place: str) -> Origin | None:
    """None for a cell that handful did not write, as in a row that someone has added."""
    if not (isinstance(cell, str) and cell.startswith(_START)):
        return None
    lists = parse_qs(cell.strip())
    one: dict[str, Any] = {key: values[0] for key, values in lists.items()}
    fields = {k.removeprefix(_COLUMN): tuple(v) for k, v in lists.items() if k.startswith(_COLUMN)}
    try:
        if one["how"] not in get_args(How):
            raise KeyError(one["how"])
        drawn = _drawn(one) if one["how"] == "audit" else None
    except (KeyError, ValueError) as error:
        raise HandfulError(
            f"The cell {DRAWN!r} of {place} has been changed. It says how the row was chosen: "
            "undo the change, or copy the cell from a sheet that the same command writes again."
        ) from error
    return Origin(one["how"], fields, drawn, bool(drawn) or "for" in one, one.get("splits", ""))


def check_unstratified(cell: Cell, place: str) -> None:
    """Refuse a row without an origin, if its cell in ``SAMPLE`` says that it has had one."""
    if cell == STRATIFIED:
        raise HandfulError(
            f"{place} is from a stratified audit, and has lost its cell {DRAWN!r} or 'row', which "
            "say how much it counts. Undo that, or copy those columns from a sheet that the same "
            "command writes again."
        )


def _drawn(one: dict[str, str]) -> Drawn:
    rows, size, seed, after, order, stratum, among = (
        int(one[key]) for key in ("rows", "size", "seed", "after", "order", "stratum", "among")
    )
    if not (0 < order <= size <= rows and 0 < among <= rows):
        raise ValueError(one)
    draw = Draw(one["pool"], rows, size, seed, after, one.get("model", ""))
    return Drawn(draw, order, stratum, among, float(one["chance"]))
