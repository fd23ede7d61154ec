import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix

from handful import HandfulError
from handful.tables import indicator_names, to_labels, to_records
from handful.task import Task

TEXTS = ["ok", None, "", "NA"]
PAIRS = {"premise": ["a", "b"], "hypothesis": ["c", None]}


class HubDataset:
    """As much of a Hugging Face data set as handful uses."""

    column_names = tuple(PAIRS)

    def __len__(self):
        return 2

    def __getitem__(self, name):
        return iter(PAIRS[name])


@pytest.mark.parametrize(
    "data",
    [
        TEXTS,
        ("ok", float("nan"), "", "NA"),
        iter(TEXTS),
        np.array(TEXTS, object),
        np.array(TEXTS, object)[:, None],
        np.array(["ok", "", "", "NA"]),
        pd.Series(TEXTS, index=[9, 3, 1, 0]),
        pd.Series(TEXTS, dtype="string"),
        pd.Series(TEXTS, dtype="category"),
        pd.DataFrame({"id": range(4), "review": TEXTS}),
        pd.DataFrame(TEXTS),
        pl.Series(TEXTS),
        pl.LazyFrame({"text": TEXTS}),
        pa.chunked_array([TEXTS]),
        [{"text": text} for text in TEXTS],
    ],
    ids=lambda data: type(data).__name__,
)
def test_texts_stay_aligned(data):
    assert to_records(data)[0] == [{"text": text} for text in ["ok", "", "", "NA"]]


@pytest.mark.parametrize(
    "data",
    [
        PAIRS,
        pd.DataFrame(PAIRS),
        pl.DataFrame(PAIRS),
        pa.table(PAIRS),
        HubDataset(),
        [("a", "c"), ("b", None)],
        np.array([["a", "c"], ["b", ""]]),
        pd.DataFrame([("a", "c"), ("b", None)]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_pairs(data):
    assert to_records(data)[0] == [{"text": "a", "text_pair": "c"}, {"text": "b", "text_pair": ""}]


def test_values_without_names_fill_the_wanted_fields_text_first():
    records, _ = to_records([("Ada wrote it", "Ada"), None], ["entity", "text"])
    assert records == [{"text": "Ada wrote it", "entity": "Ada"}, {"text": "", "entity": ""}]


def test_hints_choose_among_columns():
    frame = pd.DataFrame({"pros": ["it is cheap"], "cons": ["it is slow"]})
    assert to_records(frame, ["text"], {"text": ["cons"]}) == (
        [{"text": "it is slow"}],
        {"text": ("cons",)},
    )


@pytest.mark.parametrize(
    ("data", "wanted", "fix"),
    [
        ("one text", None, r"\['one text'\]"),
        (None, None, "as a list"),
        ({"a", "b"}, None, "as a list"),
        (["a"], ["text", "text_pair"], "'text', 'text_pair'"),
        ({"train": HubDataset()}, None, "Pass one of them"),
        (np.zeros((3, 5)), None, "data frame"),
    ],
)
def test_what_is_not_texts_is_refused_with_the_fix(data, wanted, fix):
    with pytest.raises(HandfulError, match=fix):
        to_records(data, wanted)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (np.array([10, 20]), [10, 20]),
        ([np.int64(1), np.str_("a"), np.bool_(True), np.nan], [1, "a", True, None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.DataFrame({"y": ["Bug", "bug ", "bug"]}), ["bug"] * 3),
        (["cafe\u0301", "café", "", "?"], ["café", "café", None, None]),
        (pl.Series(["01", "1", None]), ["01", "1", None]),
    ],
)
def test_labels_become_plain_values_as_in_a_file(data, expected):
    assert repr(to_labels(data, Task())) == repr(expected)


def test_a_frame_without_the_column_that_the_model_reads_is_refused():
    frame = pd.DataFrame({"id": [1, 2], "site": ["North Street clinic", "The old mill"]})
    with pytest.raises(HandfulError, match="no column 'Comment'"):
        to_records(frame, ["text"], {"text": ["Comment"]})


MATRIX = [[1, 0, 1], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("data", "known"),
    [
        ([["a", "c"], ["b"], []], ()),
        ([{"c", "a"}, "b", ()], ()),
        (pd.Series([np.array(["A ", "c"]), ["b"], []]), "abc"),
        (pl.Series([["a", "c"], ["b"], []]), ()),
        (MATRIX, "abc"),
        (np.array(MATRIX, bool), "abc"),
        (csr_matrix(MATRIX), "abc"),
        (pd.DataFrame(MATRIX), "abc"),
        (pd.DataFrame(MATRIX, columns=list("abc")), "cba"),
    ],
    ids=lambda data: type(data).__name__,
)
def test_lists_and_indicator_matrices_give_several_labels(data, known):
    assert to_labels(data, Task(tuple(known))) == [("a", "c"), ("b",), ()]


def test_none_of_these_differs_from_not_labelled():
    assert to_labels([["a"], [], None], Task()) == [("a",), (), None]
    assert to_labels(np.array([[1, 0], [0, 0], [np.nan, np.nan]]), Task()) == [(0,), (), None]
    assert indicator_names(pd.DataFrame(MATRIX, columns=list("zyx"))) == ["z", "y", "x"]


def test_labels_of_the_wrong_shape_are_refused():
    with pytest.raises(HandfulError, match="3 columns, but there are 2 labels"):
        to_labels(MATRIX, Task(("a", "b")))
    with pytest.raises(HandfulError, match="position 1 has several"):
        to_labels(["a", ["a", "b"]], Task(multi_label=False))
    with pytest.raises(HandfulError, match="Pass one of them"):
        to_labels(pd.DataFrame({"topic": ["a"], "mood": ["b"]}), Task())
