"""The first release's store, with a merge, a rename, an audit and a round, opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handful import HandfulError
from tests.labelling.conftest import RELEASED
from tests.labelling.helpers import FOLDER, STORE, answer, answer_next, listed, state, table

pytestmark = pytest.mark.usefixtures("released")
LABELS = ["animal", "food", "weather", "bird"]


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return [*db.iterdump(), *db.execute("PRAGMA user_version")]


def test_it_shows_what_it_showed(project):
    shown, before = json.loads(Path("shown.json").read_bytes()), dump(STORE)
    for _ in range(2):
        with project(labels=LABELS) as page:
            now, (doubt,) = state(page), page.get("doubts").json()["items"]
            assert page.get("audit").json() == shown["audit"]
        assert now["tally"].items() >= shown["state"]["tally"].items()
        for name in ("rounds", "model_classes", "suspects"):
            assert now[name] == shown["state"][name]
        assert [(doubt["key"], doubt["suggestion"])] == [
            (each["key"], [each["guess"]]) for each in shown["suspects"]
        ]
        assert now["is_model_out_of_date"]  # by the merge and the rename
    assert dump(FOLDER / "labels.version-1.sqlite") == before


def test_it_gives_its_labels_and_predictions(project, read_csv):
    with project(labels=LABELS) as page:
        rows = table(page, "predictions")
    assert rows == [
        row | ({"prediction": own, "confidence": ""} if own else {}) | {"status": status}
        for row in read_csv("predictions.csv")
        for own in [row["label"] or row["audit_label"]]
        for status in ["labelled" if own else "predicted"]
    ]


def test_what_it_trained_on_stays_out_of_the_audit(project):
    with project(labels=LABELS) as page:
        skipped = listed(page, "answered")
        assert answer(page, "the cat", None, revision=1).is_success
        drawn = answer_next(page, 100, audit=True)
    assert len(drawn) == 72 - 48 - 8 - 1
    assert "the cat" not in drawn
    assert len(set(skipped) & set(drawn)) == 1  # the other was skipped in the audit


def test_a_migration_that_fails_changes_nothing(project):
    with closing(sqlite3.connect(STORE)) as db:
        db.execute("CREATE TABLE doubts (mine)")
    before = dump(STORE)
    with pytest.raises(HandfulError, match="Cannot open"), project():
        pass
    assert dump(STORE) == before


def test_the_second_releases_store_shows_what_it_showed(project, read_csv):
    shutil.copytree(RELEASED.with_name("frozen-43873e1"), ".", dirs_exist_ok=True)
    shown = json.loads(Path("january-shown.json").read_bytes())
    with project("january.csv") as page:
        now = state(page)
        assert page.get("audit").json() == shown["audit"]
        assert page.get("doubts").json()["items"] == shown["doubts"]
        assert page.get("answered").json()["items"] == shown["skipped"]
        assert table(page, "predictions") == read_csv("january-coded.csv")
    for name in ("tally", "rounds", "model_classes", "suspects"):
        assert now[name] == shown["state"][name]
