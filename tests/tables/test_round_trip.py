"""Whatever is written is read back, in every format and with no flags."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from handful.tables import write_extended
from handful.tables.cells import as_text
from tests.tables.helpers import save_jsonl, table_of, texts_of, write_picks

AWKWARD = [
    *",;|\t\n\r\"' =+-@\\#\x00\x85\ufeff",
    "007",
    "NA",
    "1.0",
    "text",
    "_x000D_",
    "<r>",
    "</r>",
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=6).map("".join)
VALUE = st.one_of(TEXT, st.none(), st.integers(-(10**14), 10**14), st.booleans())
ROWS = st.lists(st.tuples(TEXT, VALUE), min_size=1, max_size=6)
SUFFIXES = ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"]
seeded = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def source(rows):
    return table_of(save_jsonl(({"text": text, "id": value} for text, value in rows), "in.jsonl"))


def as_texts(rows):
    return [list(map(as_text, row)) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
@seeded
@given(ROWS)
@example(rows=[("text", None)])
def test_results(suffix, rows):
    write_extended(
        source(rows), ["prediction", "confidence"], [["+1", 0.25]] * len(rows), f"out.{suffix}"
    )
    table = table_of(f"out.{suffix}")
    assert table.columns == ("text", "id", "prediction", "confidence")
    assert as_texts(table.rows()) == as_texts((*row, "+1", 0.25) for row in rows)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [*SUFFIXES, "label-studio"])
@seeded
@given(ROWS)
def test_selections(suffix, rows):
    positions = range(0, len(rows), 2)
    fields = {"text": ["text"]}
    write_picks(source(rows), positions, ["a"], "todo", fields=fields, output_format=suffix)
    written = [row[:3] for row in table_of("todo").rows()]
    assert as_texts(written) == as_texts((*rows[position], position) for position in positions)


@seeded
@given(st.lists(TEXT.filter(lambda t: t.isprintable() and t.strip()), min_size=1, max_size=6))
def test_plain_text(texts):
    table = table_of(save_jsonl({"text": text} for text in texts))
    write_picks(table, range(len(texts)), [], "todo.txt", fields={"text": ["text"]})
    assert texts_of("todo.txt", input_format="text") == texts
