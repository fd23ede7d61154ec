"""The files' other columns, as groups and as weights."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.labelling.files import File
from handful.labelling.store import Store
from handful.tables.cells import Cell, as_text
from handful.tables.groups import NO_GROUP, Groups, cells_of, find_groups
from handful.tables.weights import read_weights

BY_FILE = "(file)"
"""Stands for a column that would hold each row's file."""
_N_SAMPLED, _FEW_VALUES = 500, 12


def groups_of(files: Sequence[File], by: str) -> Groups:
    """Files count as months, in the order in which they were added."""
    if by != BY_FILE:
        return find_groups([cell for file in files for cell in cells_of(file.pool.table, by)], by)
    return Groups([file.name for file in files for _ in file.pool.row_keys], are_months=True)


def usable_columns(store: Store) -> dict[str, Any]:
    """The columns, common to all files, to offer as groups and as weights, and a first choice.

    That is a column of dates in several months, or else the files if there are several.
    """
    files, pool = list(store.files.read.values()), store.pool
    texts = {column for columns in pool.fields.values() for column in columns}
    rows = (row for row, key in zip(pool.table.rows(), pool.row_keys, strict=False) if key)
    groups, weights, periods = [BY_FILE] * (len(files) > 1), [], []
    for column, *cells in zip(pool.table.columns, *islice(rows, _N_SAMPLED), strict=False):
        if column in texts or not all(column in file.pool.table.columns for file in files):
            continue
        try:
            names, are_months = find_groups(cells, column)
            if are_months and len(set(groups_of(files, column).names) - {NO_GROUP}) > 1:
                periods.append(column)
        except HandfulError:  # odd dates, which the report explains if they are chosen
            names = []
        if len(set(names)) <= max(len(cells) / 4, _FEW_VALUES):
            groups.append(column)
        if _may_be_weights(cells):
            weights.append(column)
    first = next(iter(periods), BY_FILE if len(files) > 1 else "")
    return {"groups": groups, "weights": weights, "first": first}


def _may_be_weights(cells: Sequence[Cell]) -> bool:
    """Numbers, but not whole ones that all differ, which are ids."""
    texts = set(map(as_text, cells))
    with suppress(HandfulError):
        read_weights(cells, np.ones(len(cells), bool), "")
        return len(texts) < len(cells) or not all(map(str.isdecimal, texts))
    return False
