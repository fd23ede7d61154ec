"""Python takes the files that the commands do, and gives what they print."""

from pathlib import Path

import numpy as np
import pytest

import handful
from handful import HandfulError
from handful.loading import SavedModel
from tests.cli.job import FAST, NEW, SAMPLE, TRUE, figures, fill, read, write
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.usefixtures("job")


def fast(**arguments):
    return handful.Classifier(recipe="fast", settings={"encoder": None}, **arguments)


def test_files_train_the_model_that_their_rows_do():
    write("more.csv", "comment topic", [(TEXTS[0], "food"), ("the fog lifts", "weather")])
    more = handful.read("more.csv", text_column="comment", label_column="topic")
    from_files = fast().fit(["labelled.csv", more], pool=handful.read("new.csv"))
    texts, labels = [*TEXTS, "the fog lifts"], ["food", *LABELS[1:], "weather"]
    expected = fast().fit(texts, labels, pool=NEW).predict_proba(NEW)
    np.testing.assert_array_equal(from_files.predict_proba(handful.read("new.csv")), expected)


def test_the_summary_is_what_train_prints_and_says_where_a_wrong_label_is(run):
    rows = [(text, label) for text, label in zip(NEW, TRUE, strict=True) if "cake" not in text]
    write("typo.csv", "text label", [("the cat 1000", "food"), *rows[:150]])
    classifier = fast().fit("typo.csv")
    assert run("train", "typo.csv", "-o", "m", *FAST).out.startswith(classifier.summary())
    first = classifier.suspects_[0]
    assert (first["place"], first["text"]) == ("typo.csv line 2", "the cat 1000")


def test_figures_have_the_commands_json_and_text(run):
    model, pool = handful.load("model"), handful.read("new.csv")
    commands = {
        "evaluate model audit.csv --precision=0.8": model.evaluate("audit.csv", precision=0.8),
        "shares model new.csv --audit=audit.csv --by=site --quotes=1": model.shares(
            pool, "audit.csv", by="site", quotes=1
        ),
        "inspect new.csv": pool,
    }
    for command, found in commands.items():
        assert run(*command.split()).out == f"{getattr(found, 'text', found)}\n"
    sites, audit = pool.column("site"), {row: TRUE[row] for row in SAMPLE}
    expected = model.shares(NEW, audit, by=sites, weight=[2] * len(NEW))["groups"]
    for by in ("site", ["site"], sites, np.array(sites)):
        assert model.shares(pool, "audit.csv", by=by, weight=[2] * len(NEW))["groups"] == expected


@pytest.mark.parametrize("name", ["audit.csv", "new.csv", "labelled.csv"])
def test_no_report_replaces_an_input_or_peoples_labels(name):
    before = Path(name).read_bytes()
    with pytest.raises(HandfulError, match=r"is an input|holds labels"):
        handful.load("model").shares(handful.read("new.csv"), "audit.csv", report=name, force=True)
    assert Path(name).read_bytes() == before


def test_thresholds_are_saved_only_in_the_model_that_they_were_found_for():
    saved = SavedModel("model", "cpu")
    found = saved.thresholds("audit.csv", precision=0.8, keep=True)
    saved.save_thresholds()
    assert any(each["min_confidence"] for each in found.values())
    assert handful.load("model").predict(NEW).tolist() == saved.predict(NEW).tolist()
    assert None in saved.predict(NEW)
    fast().fit(NEW, TRUE).save("model", force=True)
    with pytest.raises(HandfulError, match="has changed since it was opened"):
        saved.save_thresholds()
    assert None not in handful.load("model").predict(NEW)


def test_no_thresholds_are_saved_in_the_hubs_cache(run, monkeypatch):
    monkeypatch.setattr("handful.loading.find_folder", lambda _: Path("model"))
    command = "evaluate", "acme/tickets", "audit.csv", "--precision=0.8", "--save"
    assert "is on the Hub" in run(*command, status=2).err


def test_labelled_files_are_read_from_the_models_column_beside_a_list_of_texts():
    rows = [
        (text, f"a long note about row {n}", x)
        for n, (text, x) in enumerate(zip(TEXTS, LABELS, strict=True))
    ]
    write("own.csv", "answer comment label", rows)
    model = fast().fit(handful.read("own.csv", text_column="answer"))
    assert set(model.answers(TEXTS, "own.csv")["status"]) == {"labelled"}


def test_select_settles_labelled_rows_as_it_does_a_files(run, tiny):
    task = {"labels": {"pets": {"was": "animal"}, "food": {}, "weather": {}}}
    texts, labels = [*TEXTS, TEXTS[0], TEXTS[0]], [*LABELS, "food", "food"]
    write("old.csv", "text label", zip(texts, labels, strict=True))
    asked = {"task": task, "n": 12, "encoder": tiny(pretrained=True), "candidates": 60}
    with pytest.warns(handful.HandfulWarning, match="Conflicting labels"):
        from_lists = handful.select(NEW, labelled=texts, labelled_as=labels, **asked)
        assert handful.select(handful.read("new.csv"), labelled="old.csv", **asked) == from_lists
    assert from_lists.task.labels == ("pets", "food", "weather")


def test_a_matrix_of_labels_is_as_wide_as_the_labels_and_not_their_codes():
    names = sorted(set(LABELS))
    task = {"labels": {name: {"code": 10 + at} for at, name in enumerate(names)}}
    ticks = np.array([[label == name for name in names] for label in LABELS], int)
    assert fast(task=task).fit(TEXTS, ticks).classes_.tolist() == names


def test_coders_files_give_the_commands_figures_and_sheet(run):
    run("select", "new.csv", "--audit", "-n", 40, "-o", "first.csv")
    fill("first.csv", lambda text: "food" if "cat" in text else "animal", to="second.csv")
    fill("first.csv")
    found = handful.agreement("first.csv", "second.csv", disputes="own.csv")
    assert found == figures(run, "agree", "first.csv", "second.csv", "-o", "theirs.csv")
    assert read("own.csv") == read("theirs.csv")
    assert len(read("own.csv")) == found["disputes"] > 0
    with pytest.raises(HandfulError, match="every coder's"):
        handful.agreement("first.csv", "second.csv", ["food"] * 40)
