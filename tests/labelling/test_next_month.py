"""A project has several files, which share its labels and its model, and it can be moved."""

import shutil
from pathlib import Path

import pytest

from handful import HandfulError
from tests.labelling.helpers import (
    FOLDER,
    answer,
    answer_next,
    audit,
    counts,
    state,
    table,
    tally,
    write_pool,
)
from tests.tiny import TEXTS


def test_both_files_keep_their_labels(project):
    write_pool("comment,label", "the cat,animal", "the fog,", "the soup,")
    Path("next.csv").write_text("comment,text,label\nthe fog,a,\nthe cake,b,food\nthe dog,c,\n")
    with project() as page:
        answer(page, "the fog", 3)
    with project("next.csv", labels=(), other=FOLDER) as page:
        assert answer_next(page, 9) == ["the dog"]
        assert [row["label"] for row in table(page)] == ["weather", "food", "animal"]
        page.post("files/1")
        assert answer_next(page, 9) == ["the soup"]
        page.post("files/2/remove")
        assert "needs a file" in page.post("files/1/remove").text
    with project() as page:
        assert counts(page) == {"animal": 3, "food": 1, "weather": 1}
    assert Path("next.csv").exists()
    assert not Path("next.csv.handful").exists()


def test_the_model_goes_along_and_the_audit_does_not(project, released):
    write_pool("text", *(f"{text} at last" for text in TEXTS), name="next.csv")
    with project("next.csv", other=Path("pool.csv")) as page:
        assert state(page)["model"] == str(FOLDER.resolve() / "model")
        assert tally(page)["audit"]["rows"] == 0


def test_a_text_that_recurs_is_in_the_new_audit_only_if_it_is_drawn(project):
    with project() as page:
        audited = audit(page, 36)
    write_pool("text", audited[-1], *(f"new {n}" for n in range(99)), name="next.csv")
    with project("next.csv", other=FOLDER) as page:
        asked = audit(page, 5)
        assert {row["text"] for row in table(page) if row["audit_label"]} == set(asked)


def test_a_project_whose_folder_was_renamed_has_every_months_audit(project):
    for month in ("january", "february"):
        Path(f"old/{month}").mkdir(parents=True)
        write_pool("text", *(f"{month} {n}" for n in range(9)), name=f"old/{month}/export.csv")
    with project("old/january/export.csv") as page:
        audit(page, 3)
    with project("old/february/export.csv", other=Path("old/january/export.csv")) as page:
        audit(page, 5)
    shutil.move("old", "new")
    with project("new/february/export.csv", other=Path("new/january/export.csv")) as page:
        assert [x["name"] for x in state(page)["files"]] == [
            "january/export.csv",
            "february/export.csv",
        ]
        assert tally(page)["audit"]["rows"] == 5
        page.post("files/1")
        assert tally(page)["audit"]["rows"] == 3


def test_a_mistyped_project_or_a_missing_column_is_refused(project):
    with pytest.raises(HandfulError, match="no labels to go on"), project(other=Path("gone")):
        pass
    with project():
        Path("next.csv").write_text("id,site\n1,North Wing\n2,South Wing\n")
    with pytest.raises(HandfulError, match="--text-column"), project("next.csv", other=FOLDER):
        pass
