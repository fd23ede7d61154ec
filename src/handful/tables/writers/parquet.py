"""Parquet."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from handful.tables.cells import Cell, as_text, is_missing
from handful.tables.readers.parquet import batches
from handful.tables.writers.output import Output

_BATCH_ROWS = 16_384


def write_parquet(output: Output, file: BinaryIO) -> None:
    """A column's type is known only after its last row, so batches wait on disk until then."""
    seen: list[set[Any]] = [set() for _ in output.columns]
    # The outputs of a data set's shards must have the same types, even if one has no rows.
    if output.table.format == "parquet":
        for types, kind in zip(seen, pq.read_schema(output.table.source.path).types, strict=False):
            types.add(kind)
    for types, cell in zip(seen[len(output.table.columns) :], output.like, strict=False):
        types.add(_array([cell]).type)
    sizes = []
    with tempfile.TemporaryFile() as spool:
        for arrays in _arrays(output):
            for types, array in zip(seen, arrays, strict=True):
                types.add(array.type)
            table, part = pa.table(arrays, names=output.columns), pa.BufferOutputStream()
            with pa.ipc.new_stream(part, table.schema) as stream:
                stream.write(table)
            sizes.append(spool.write(part.getvalue()))
        spool.seek(0)
        fields = zip(output.columns, map(_common_type, seen), strict=True)
        schema = pa.schema(fields, _metadata(output))
        with pq.ParquetWriter(file, schema) as writer:
            for size in sizes:
                columns = pa.ipc.open_stream(spool.read(size)).read_all().columns
                writer.write(pa.table(list(map(_convert, columns, schema.types)), schema=schema))


def _arrays(output: Output) -> Iterator[list[Any]]:
    """Batches of columns. Those of a Parquet input never pass through Python's values."""
    rows, start = iter(output.rows), 0
    for batch in batches(output.table.source) if output.table.format == "parquet" else ():
        span, start = range(start, start + len(batch)), start + len(batch)
        if output.positions is not None:
            batch = batch.filter([position in output.positions for position in span])
        if cells := list(zip(*islice(rows, len(batch)), strict=True)):
            yield [*batch.columns, *map(_array, cells[batch.num_columns :])]
    while cells := list(zip(*islice(rows, _BATCH_ROWS), strict=True)):
        yield list(map(_array, cells))


def _metadata(output: Output) -> dict[bytes, bytes]:
    """What pandas and ``datasets`` noted about the input's columns, under their new names."""
    if output.table.format != "parquet":
        return {}
    metadata = pq.read_schema(output.table.source.path).metadata or {}
    for names in zip(output.table.columns, output.columns, strict=False):
        old, new = (json.dumps(name).encode() for name in names)
        metadata = {key: value.replace(old, new) for key, value in metadata.items()}
    return metadata


def _array(cells: Sequence[Cell]) -> Any:
    """Values that Arrow would have to change to fit them into one type become text."""
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(pa.ArrowException, OverflowError):
        if kinds == {list}:
            return pa.array(cells, pa.list_(pa.string()))
        if (len(kinds) < 2 or kinds == {int, float}) and dict not in kinds:
            return pa.array(cells)
    return _texts(cells)


def _texts(cells: Sequence[Cell]) -> Any:
    return pa.array([None if is_missing(cell) else as_text(cell) for cell in cells], pa.string())


def _common_type(types: set[Any]) -> Any:
    types = types - {pa.null()}
    if pa.list_(pa.null()) in types:  # a batch whose lists are all empty
        types = types - {pa.list_(pa.null())} or {pa.list_(pa.string())}
    if types == {pa.int64(), pa.float64()}:
        return pa.float64()
    return types.pop() if len(types) == 1 else pa.string()


def _convert(column: Any, target: Any) -> Any:
    if column.type == target:
        return column
    return _texts(column.to_pylist()) if target == "string" else column.cast(target, safe=False)
