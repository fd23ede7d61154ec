"""From a model to a coded sheet, a review and thresholds, in files and in Python."""

import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from fastapi.testclient import TestClient

import handful
from handful import HandfulError
from handful.serving.guard import Access
from handful.serving.server import create_app
from handful.storage.opening import open_predictor
from tests.cli.job import FAST, NEW, SAMPLE, TRUE, fill, write
from tests.release.observing import FROZEN
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.usefixtures("job")


def test_the_persons_label_wins_and_the_last_of_them(run, read_csv):
    write(
        "in.csv", "text status", [(x, "open") for x in ["the cat", "The  CAT", "fog", "-", "dog"]]
    )
    write("a.csv", "text label audit_label", [("the cat", "Food", ""), ("dog", "", "vehicle")])
    write("b.csv", "text label", [("the cat", "weather"), ("elsewhere", "food")])
    said = run(
        "predict", "model", "in.csv", "--labelled=a.csv", "--labelled=b.csv", "-oout.csv"
    ).err
    assert [(x["prediction"], x["status"], bool(x["confidence"])) for x in read_csv("out.csv")] == [
        *[("weather", "labelled", False)] * 2,
        ("weather", "predicted", True),
        ("", "blank", False),
        ("vehicle", "labelled", False),
    ]
    assert {row["status_original"] for row in read_csv("out.csv")} == {"open"}
    assert "first a.csv row 2. The later file wins" in said.replace("line", "row")


def test_labels_stay_on_their_rows_from_one_chunk_to_the_next(run, read_csv):
    run("predict", "model", "new.csv", "--labelled=audit.csv", "-o", "out.csv")
    rows = read_csv("out.csv")
    own = {i: row["prediction"] for i, row in enumerate(rows) if row["status"] == "labelled"}
    assert own == {i: TRUE[i] for i in SAMPLE}
    answers = handful.load("model").answers(NEW, {i: TRUE[i] for i in SAMPLE})
    for name in ("prediction", "status"):
        assert answers[name] == [row[name] for row in rows]


def test_a_review_is_filled_in_and_trained_on(run, read_csv):
    write("in.csv", "text", [["the cat"], ["zebra"], ["the fog"], ["cat soup"], ["N/A"]])
    model = handful.load("model")
    least = model.predict_proba(["the cat", "the fog"]).max(1).min() - 1e-5
    limits = ["--min-confidence", least, "--max-novelty=1"]
    run("predict", "model", "in.csv", *limits, "--review=r.xlsx", "-oout.csv")
    book = openpyxl.load_workbook("r.xlsx")
    header, *rows = book.active.values
    assert header == ("text", "row", "drawn", "status", "confidence", "suggestion", "label")
    assert [(*row[:2], row[3]) for row in rows] == [
        ("zebra", 1, "unsure"),
        ("cat soup", 3, "unsure"),
    ]
    assert [row[5] for row in rows] == model.predict(["zebra", "cat soup"]).tolist()
    assert [bool(row["prediction"]) for row in read_csv("out.csv")] == [1, 0, 1, 0, 0]
    assert "has both a text and a label" in run("train", "r.xlsx", "-om", *FAST, status=2).err

    book.active["G2"] = "animal"
    book.save("r.xlsx")
    assert "on 37 rows" in run("train", "labelled.csv", "r.xlsx", "-om", *FAST).out
    assert handful.load("m").predict(["zebra"]).tolist() == ["animal"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_a_review_may_be_empty(run, suffix):
    said = run("predict", "model", "pool.csv", "--min-confidence=0", f"--review=r.{suffix}").err
    assert "Wrote 0 rows to review" in said
    assert Path(f"r.{suffix}").exists()


def test_novel_rows_get_no_prediction(run, make_fast, read_csv):
    (model := make_fast().fit(TEXTS, LABELS)).save("novel")
    texts = [*TEXTS[::4], "lost card", "not urgent", "topic is about"]
    write("in.csv", "text", [[text] for text in texts])
    novelty = model.novelty(texts)
    most = np.sort(novelty)[-4:-2].mean()
    run("predict", "novel", "in.csv", "--max-novelty", most, "--review=r.csv", "-oout.csv")
    rows = read_csv("out.csv")
    assert [float(row["novelty"]) for row in rows] == pytest.approx(novelty, abs=1e-4)
    assert [row["prediction"] == "" for row in rows] == list(novelty > most)
    assert [row["status"] for row in read_csv("r.csv")] == ["novel"] * 3
    assert model.answers(texts, max_novelty=most)["status"] == [row["status"] for row in rows]


def test_train_takes_the_later_label_and_no_audited_row(run):
    rows = [("the cat", "food", ""), ("the dog", "animal", ""), ("owl", "animal", "animal")]
    write("later.csv", "text label audit_label", rows)
    said = run("train", "labelled.csv", "audit.csv", "later.csv", "-o", "m", *FAST).err
    assert "audit.csv is an audit, so it is left out" in said
    # "the cat" has moved to food, and "the dog" was there already.
    assert json.loads(Path("m/handful.json").read_text())["counts"] == [11, 13, 12]
    seen = open_predictor(Path("m"), "cpu").seen
    assert seen.among({"text": x} for x in ["the cat", "owl", *NEW]) == [True] + [False] * 601
    assert "is an audit" in run("train", "audit.csv", "-o", "n", *FAST, status=2).err


def test_saved_thresholds_hold_wherever_the_model_runs(run, read_csv):
    evaluate = ["evaluate", "model", "audit.csv", "--json"]
    before = json.loads(run(*evaluate, "--precision=0.9").out)
    assert None not in handful.load("model").predict(NEW)
    run(*evaluate, "--precision=0.9", "--save")
    assert json.loads(run(*evaluate, "--precision=0.9").out) == before
    found = before["thresholds"]
    assert (found["animal"]["coverage"], found["food"]["min_confidence"]) == (1, None)

    model = handful.load("model")
    assert model.thresholds(NEW, {i: TRUE[i] for i in SAMPLE}, precision=0.9) == found
    expected = []
    for row in model.predict_proba(NEW):
        least = found[label := model.classes_[row.argmax()]]["min_confidence"]
        expected.append(label if least and round(row.max(), 6) >= least else None)
    assert model.predict(NEW).tolist() == expected
    run("predict", "model", "new.csv", "-o", "out.csv")
    assert [(row["prediction"], row["status"]) for row in read_csv("out.csv")] == [
        (label, "predicted") if label else ("", "unsure") for label in expected
    ]
    app = create_app(open_predictor(Path("model"), "cpu"), "id", Access("127.0.0.1", None))
    with TestClient(app, "http://127.0.0.1") as client:
        served = client.post("/predict", json={"inputs": [[text] for text in NEW[:30]]}).json()
    assert [row[0]["label"] if row[0]["chosen"] else None for row in served] == expected[:30]

    model.save("copy")
    assert handful.load("copy").predict(NEW).tolist() == expected
    assert None not in model.fit(TEXTS, LABELS).predict(NEW)
    run("train", "labelled.csv", "-o", "model", "--force", *FAST)
    assert None not in handful.load("model").predict(NEW)


@pytest.mark.parametrize("name", ["default", "export"])
def test_a_model_of_the_first_release_can_keep_thresholds(run, name):
    shutil.copytree(FROZEN / "models" / name, "old")
    before = handful.load("old").predict_proba(NEW[:60])
    labels = handful.load("old").predict(NEW[:60])
    write("own.csv", "text label", zip(NEW, labels, strict=False))
    assert "cannot tell novel" in run("predict", "old", "own.csv", "--novelty", status=2).err
    run("evaluate", "old", "own.csv", "--precision=0.8", "--save")
    np.testing.assert_allclose(handful.load("old").predict_proba(NEW[:60]), before)
    assert open_predictor(Path("old"), "cpu").decision.precision == 0.8


def test_several_labels_a_text(run):
    pairs = [("cat", "soup"), ("dog", "fog"), ("card", "topic")] * 60
    texts = [f"the {one} {other} {i}" for i, (one, other) in enumerate(pairs)]
    labels = [["animal", "food"], ["animal"], []] * 60  # the model's "weather" is always wrong
    rows = [{"text": text, "label": x} for text, x in zip(texts, labels, strict=True)]
    Path("all.json").write_text(json.dumps(rows))
    Path("some.json").write_text(json.dumps(rows[90:]))
    found = json.loads(run("shares", "several", "all.json", "--audit=some.json", "--json").out)
    shares = [each["share"] for each in found["shares"].values()]
    assert shares == pytest.approx([2 / 3, 1 / 3, 0], abs=0.02)

    run("evaluate", "several", "some.json", "--precision=0.8", "--save")
    flags = ["--labelled=some.json", "--max-novelty=1", "--review=r.json"]
    run("predict", "several", "all.json", *flags, "-oout.json")
    out = [(x["prediction"], x["status"]) for x in json.loads(Path("out.json").read_text())]
    assert out[90:] == [(x, "labelled") for x in labels[90:]]
    assert out[30:33] == [
        (["animal", "food"], "predicted"),
        (None, "unsure"),  # and not a part of its answer
        ([], "predicted"),
    ]
    assert ["animal", "weather"] in [
        x["suggestion"] for x in json.loads(Path("r.json").read_text())
    ]
    answers = handful.load("several").answers(texts, [None] * 90 + labels[90:])
    assert list(zip(answers["prediction"], answers["status"], strict=True)) == out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("shares model pool.csv --audit audit.csv", "not from this pool"),
        ("shares model pool.csv new.csv --audit labelled.csv", "no row of 'new.csv'"),
        ("shares model new.csv ./new.csv", "twice"),
        ("shares model new.csv --by ward", "no column 'ward'"),
        ("shares model new.csv -o out.doc", "must end in"),
        ("evaluate model audit.csv --save", "--precision"),
        ("evaluate model audit.csv --precision 90", "such as 0.9"),
        ("evaluate model audit.csv --precision 0.999 --save", "left as it is"),
        ("evaluate model labelled.csv --precision 0.9", "kept out of training"),
        ("predict model new.csv --review a.csv -o ./a.csv", "the same file"),
        ("predict model new.csv --labelled audit.csv --review audit.csv --force", "is an input"),
    ],
)
def test_a_mistake_changes_nothing(run, command, message):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert message in run(*command.split(), status=2).err.splitlines()[-1]
    assert files() == before


def test_python_refuses_labels_that_do_not_line_up():
    model = handful.load("model")
    with pytest.raises(HandfulError, match="600 texts and 2 labels"):
        model.shares(NEW, TRUE[:2])
    with pytest.raises(HandfulError, match="keys 600"):
        model.answers(NEW, {600: "food"})


def test_a_review_has_each_text_once_and_the_novel_ones_too(run, read_csv):
    model = handful.load("model")
    texts = [*TEXTS[::4], *["lost card"] * 20, "Lost  card", "not urgent", "topic is about"]
    write("in.csv", "text", [[text] for text in texts])
    said = run("predict", "model", "in.csv", "--review=r.csv", "-oout.csv").err
    rows, queue = read_csv("out.csv"), read_csv("r.csv")
    is_novel = (model.novelty(texts) > 0.99).tolist()
    assert any(is_novel)
    assert [row["status"] == "novel" for row in rows] == is_novel
    assert f"Left {sum(is_novel)} predictions blank for a novelty above 0.99" in said
    unanswered = {" ".join(x["text"].lower().split()) for x in rows if not x["prediction"]}
    assert sorted(row["text"] for row in queue) == sorted(unanswered)
    assert [int(row["row"]) for row in queue] == sorted(model.review(texts))


def test_the_true_coverage_is_told_and_an_unanswered_row_keeps_its_suggestion(run, read_csv):
    said = run("evaluate", "model", "audit.csv", "--precision=0.9", "--save").out
    run("predict", "model", "new.csv", "-o", "out.csv")
    rows = read_csv("out.csv")
    coverage = np.mean([bool(rows[i]["prediction"]) for i in SAMPLE])
    assert f"{coverage:.0%} of texts get an answer" in said
    assert "No text gets 'food'" in said
    assert {(x["prediction"], x["suggestion"]) for x in rows if "soup" in x["text"]} == {
        ("", "food")
    }


def test_none_of_these_needs_its_threshold_like_any_answer(run, read_csv):
    texts = [f"the {word} {i}" for i, word in enumerate(["cat", "card topic"] * 80)]
    write("in.csv", "text", [[text] for text in texts])
    run("select", "in.csv", "--audit", "-n", 120, "-o", "drawn.csv")
    fill("drawn.csv", lambda text: "animal" if "cat" in text else "food; weather")
    assert handful.load("several").predict(texts[1:2]).tolist() == [[]]
    run("evaluate", "several", "drawn.csv", "--precision=0.8", "--save")
    run("predict", "several", "in.csv", "-o", "out.csv")
    assert {(x["prediction"], x["status"], x["suggestion"]) for x in read_csv("out.csv")} == {
        ("animal", "predicted", ""),
        ("", "unsure", "(none)"),
    }


def test_a_sheet_remembers_its_text_column(run):
    write("two.csv", "Best Worst", zip(NEW[:60], NEW[60:120], strict=True))
    for column in ("Best", "Worst"):
        flags = [f"--text-column={column}", "--strategy=random", "-n", 20]
        run("select", "two.csv", *flags, "-o", f"{column}.csv")
    asked = [row[x] for x in ("Best", "Worst") for row in fill(f"{x}.csv", text=x)]
    run("train", "Best.csv", "Worst.csv", "-o", "m", *FAST)
    seen = open_predictor(Path("m"), "cpu").seen.among({"text": text} for text in NEW[:120])
    assert seen == [text in asked for text in NEW[:120]]


@pytest.mark.parametrize(
    "command",
    [
        "select new.csv --audit -o sheet.csv",
        "select new.csv --strategy random -n 9 -o sheet.csv",
        "predict model new.csv --min-confidence 1 --review sheet.csv",
    ],
)
def test_no_flag_replaces_a_sheet_that_holds_labels(run, command):
    run(*command.split())
    run(*command.split(), "--force")  # it holds none yet
    fill("sheet.csv", lambda text: "food" * text.endswith(tuple("02468")))
    before = Path("sheet.csv").read_bytes()
    for other in (
        command,
        "predict model new.csv -o sheet.csv",
        "shares model new.csv -o sheet.csv",
    ):
        for flags in ([], ["--force"]):
            said = run(*other.split(), *flags, status=2).err
            assert "which no flag replaces" in said
            assert "--force" not in said
    assert Path("sheet.csv").read_bytes() == before
