"""From a model, pools and their audit to each label's share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from handful.commands.reading import annotations_for
from handful.errors import HandfulError
from handful.figures.jobs import shares_of_pool
from handful.figures.shares import Shares
from handful.model.predictor import Predictor
from handful.records import Floats, is_blank
from handful.reports.shares import kind_of, save_shares
from handful.storage.opening import find_folder, open_predictor
from handful.tables import Fields, ReadOptions, Table, find_fields, open_table, read_records
from handful.tables.cells import Cell
from handful.tables.groups import cells_of, find_groups
from handful.tables.headings import lookup
from handful.tables.questions import QUESTION
from handful.tables.sheets import claim_table
from handful.tables.weights import read_weights

BY_FILE = "file"


def shares_of_files(
    name: str,
    pools: Sequence[str],
    audits: Sequence[str],
    options: ReadOptions,
    *,
    labelled: Sequence[str],
    by: Sequence[str],
    weight: str | None,
    n_quotes: int,
    device: str | None,
    output: Path | None,
    force: bool,
) -> Shares:
    if output:
        kind_of(output)
    if len({Path(file).resolve() for file in pools}) < len(pools):
        raise HandfulError("A file is given twice, and would count double. Give each once.")
    folder = find_folder(name)
    with claim_table(output, force=force, inputs=[folder, *pools, *audits, *labelled]):
        tables = [open_table(pool, replace(options, label_column=None)) for pool in pools]
        columns = dict.fromkeys([*[QUESTION] * options.each, *by])
        groups = {x: find_groups([c for t in tables for c in _cells(t, x)], x) for x in columns}
        model = open_predictor(folder, device)
        read = [(table, find_fields(table, model.fields, model.columns)) for table in tables]
        weights = np.hstack([_weights(model, *each, weight) for each in read]) if weight else None
        shares = shares_of_pool(
            model,
            {table.name: partial(read_records, table, fields) for table, fields in read},
            annotations_for(model, audits, options, "audit") if audits else None,
            annotations_for(model, labelled, options, None, read[0][1]),
            by=groups,
            weights=weights,
            n_quotes=n_quotes,
        )
        if output:
            title = f"What people wrote in {', '.join(Path(pool).stem for pool in pools)}"
            save_shares(shares, output, title=title, codebook=model.decision.codebook)
    return shares


def _cells(table: Table, by: str) -> list[Cell]:
    if by == BY_FILE and not lookup(by, table.columns):
        return [table.name] * table.count()
    return cells_of(table, by)


def _weights(model: Predictor, table: Table, fields: Fields, column: str) -> Floats:
    has_text = [not is_blank(x, model.decision.ignore) for x in read_records(table, fields)]

    def place(position: int) -> str:
        return table.place(next(islice(table.numbered_rows(), position, None))[0])

    return read_weights(cells_of(table, column, "--weight"), np.array(has_text), column, place)
