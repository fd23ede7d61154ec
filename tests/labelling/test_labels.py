"""Answers, and the file that they belong to, through the page's API."""

import io
from pathlib import Path

import openpyxl
import pytest

from handful import HandfulError, HandfulWarning
from handful.labelling.pool import key_of
from tests.labelling.helpers import (
    add,
    answer,
    answer_next,
    counts,
    edit,
    fetch,
    state,
    table,
    write_pool,
)
from tests.tiny import TEXTS


def test_keys_never_change():
    assert key_of({"text": " The  CAT"}) == "fc1894a1840bbd8677a4df84"


def test_every_distinct_text_is_asked_once(project):
    write_pool("text", *TEXTS, '""', *map(str.upper, TEXTS))
    with project() as page:
        answer(page, "the cat", skip=True)
        asked = answer_next(page, 100)
        assert sorted([*asked, "the cat"]) == sorted(TEXTS)
        assert [row["label"] for row in table(page)].count("animal") == 2 * 35
        cleared = answer(page, asked[5], None, revision=1, asking={}).json()
        assert cleared["next"]["texts"] == [["text", asked[5]]]


def test_a_second_tab_cannot_overwrite_silently(project):
    with project() as page:
        answer(page, "the cat", 1)
        refused = answer(page, "the cat", 2)
        assert (refused.status_code, refused.json()["item"]["labels"]) == (409, [1])
        assert answer(page, "the cat", 1).json()["before"]["labels"] == [1]
        assert answer(page, "the cat", None, revision=1).status_code == 409  # the first one's undo
        assert answer(page, "the cat", 2, revision=2).is_success
        assert counts(page) == {"animal": 0, "food": 1, "weather": 0}


def test_labels_follow_their_texts_when_the_file_changes(project):
    with project() as page:
        for text, label in (("the cat", 1), ("the soup", 2), ("the fog", 3)):
            answer(page, text, label)
        write_pool("id,text", "1,new text", "2,the fog", "3,the soup is cold", "4,the cat")
        assert [row["label"] for row in table(page)] == ["", "weather", "", "animal"]
        assert "2 new texts, 34 gone" in state(page)["notice"]
        assert sorted(answer_next(page, 9)) == ["new text", "the soup is cold"]
    with project() as page:
        assert counts(page) == {"animal": 3, "food": 1, "weather": 1}
    with pytest.raises(HandfulError, match="Use the same columns"), project(text_columns=["id"]):
        pass


def test_a_file_that_has_become_unreadable_stops_only_the_downloads(project):
    with project() as page:
        Path("pool.csv").unlink()
        assert "cannot be read" in state(page)["notice"]
        assert answer(page, "the cat", 1).is_success
        assert "cannot be read" in page.get("download/labels.csv").text


def test_a_present_name_outranks_an_earlier_one(project):
    write_pool("text,label", "so kind,praise", "it fails,bug")
    with project(labels=["praise", "bug"]) as page:
        edit(page, 1, name="thanks"), add(page, "praise")
    write_pool("text,label", "so kind,praise", "it fails,bug", "well made,praise")
    with project(labels=["praise", "bug"]) as page:
        assert [row["label"] for row in table(page)] == ["thanks", "bug", "praise"]


def test_a_partly_labelled_file_is_the_start_and_the_page_outranks_it(project):
    write_pool("text,label", "the cat,Animal", "the bus,vehicle", "the fog,", "the cake,animal")
    with project() as page:
        assert page.get("next").json()["next"]["texts"] == [["text", "the fog"]]
        answer(page, "the cake", 2, revision=1)
        answer(page, "the cat", None, revision=1)
    with project() as page:
        assert counts(page) == {"animal": 0, "food": 1, "weather": 0, "vehicle": 1}


def test_copies_that_differ_in_the_file_get_what_train_gives_them(project):
    write_pool("text,label", "the cat,food", "the cat,animal", "the cat,animal", "the fog,")
    with pytest.warns(HandfulWarning, match="Conflicting labels"), project() as page:
        assert counts(page) == {"animal": 1, "food": 0, "weather": 0}


def test_labels_from_the_file_follow_the_file(project):
    write_pool("text,label,site", "the cat,animal,north", "the fog,food,south", "the bus,,north")
    with project(label_column="site") as page:
        assert counts(page)["north"] == 2
    with project() as page:
        assert counts(page) == {"animal": 1, "food": 1, "weather": 0}
    write_pool("text,label,site", "the cat,,north", "the fog,weather,south", "the bus,,north")
    with project() as page:
        assert [row["label"] for row in table(page)] == ["", "weather", ""]


@pytest.mark.parametrize(
    "export",
    [
        ["text", "the bus"],
        ["text,label", "the bus,", "the cat,"],  # a text that recurs
        ["text", "the cat", "the fog", "the bus"],  # all months, without the labels
    ],
)
def test_next_months_export_in_the_files_place_loses_no_label(project, export):
    write_pool("text,label", "the cat,animal", "the fog,weather", "the soup,food")
    with project() as page:
        write_pool(*export)
        assert counts(page) == {"animal": 1, "food": 1, "weather": 1}
    with project() as page:
        assert counts(page) == {"animal": 1, "food": 1, "weather": 1}


@pytest.mark.parametrize("columns", ["category", "category,tags"])
def test_other_columns_are_not_taken_for_labels(project, columns):
    n_columns = len(columns.split(","))
    write_pool(f"text,{columns}", *(text + f",{'ab'[len(text) % 2]}" * n_columns for text in TEXTS))
    with project() as page:
        assert counts(page) == {"animal": 0, "food": 0, "weather": 0}


def test_a_download_holds_no_formula(project):
    write_pool("text", "=1+1")
    with project(labels=["=A1", "b"]) as page:
        answer(page, "=1+1", 1)
        sheet = openpyxl.load_workbook(io.BytesIO(fetch(page, "labels.xlsx").content)).active
    assert [(cell.value, cell.data_type) for cell in sheet[2][:2]] == [("=1+1", "s"), ("=A1", "s")]
