"""From a model to a coded sheet, a review, thresholds and shares, in files and in Python."""

import csv
import datetime
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import handful
from handful import HandfulError, HandfulWarning
from handful.serving.guard import Access
from handful.serving.server import create_app
from handful.storage.opening import open_predictor
from tests.release.observing import FROZEN
from tests.tiny import LABELS, SEVERAL, SUBJECTS, TEXTS

FAST = ["--recipe=fast", "--set=encoder=none"]
# New texts in unequal shares. People call "cake" weather, so that label cannot be trusted.
WORDS = random.Random(0).choices(["cat", "dog", "bird", "soup", "rice", "cake", "fog"], k=600)
NEW = [f"the {word} {number}" for number, word in enumerate(WORDS)]
TRUE = [
    "weather" if word == "cake" else next(x for x, own in SUBJECTS.items() if word in own)
    for word in WORDS
]
SAMPLE = sorted(random.Random(1).sample(range(600), 200))


def write(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, X, y in [("model", TEXTS, LABELS), ("several", [*SEVERAL], [*SEVERAL.values()])]:
        handful.Classifier(recipe="fast", settings={"encoder": None}).fit(X, y).save(folder / name)
    return folder


@pytest.fixture(autouse=True)
def _files(run, folders):
    shutil.copytree(folders, ".", dirs_exist_ok=True)
    sites = ["North", "South", "south "]
    rows = [
        (text, sites[i % 3], f"{13 + i % 9}/0{1 + i // 300}/2026") for i, text in enumerate(NEW)
    ]
    write("new.csv", "text site date", rows)
    write("audit.csv", "text row audit_label", [(NEW[i], i, TRUE[i]) for i in SAMPLE])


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
    run("predict", "model", "in.csv", "--min-confidence", least, "--review=r.xlsx", "-oout.csv")
    book = openpyxl.load_workbook("r.xlsx")
    header, *rows = book.active.values
    assert header == ("text", "row", "status", "confidence", "suggestion", "label")
    assert [row[:3] for row in rows] == [("zebra", 1, "unsure"), ("cat soup", 3, "unsure")]
    assert [row[4] for row in rows] == model.predict(["zebra", "cat soup"]).tolist()
    assert [bool(row["prediction"]) for row in read_csv("out.csv")] == [1, 0, 1, 0, 0]
    assert "has both a text and a label" in run("train", "r.xlsx", "-om", *FAST, status=2).err

    book.active["F2"] = "animal"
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
    assert json.loads(Path("m/handful.json").read_text())["counts"] == [12, 13, 12]
    assert not any(open_predictor(Path("m"), "cpu").has_seen([{"text": x} for x in ["owl", *NEW]]))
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


def test_shares_by_site_and_by_month(run):
    ask = ["shares", "model", "new.csv", "--json"]
    found = json.loads(run(*ask, "--audit=audit.csv", "--by=site", "-o", "shares.xlsx").out)
    assert {name: x["rows"] for name, x in found["groups"].items()} == {"North": 200, "South": 400}
    for label, count in Counter(TRUE).items():
        low, high = found["shares"][label]["interval"]
        assert low < count / 600 < high < low + 0.12
    book = openpyxl.load_workbook("shares.xlsx")
    first = list(book["shares"].values)[1]
    assert first[:3] == ("(all)", "animal", round(found["shares"]["animal"]["share"], 4))
    assert len(book["chart"]._images) == 1

    frame = pd.read_csv("new.csv").assign(label=pd.Series({i: TRUE[i] for i in SAMPLE}))
    ours = handful.load("model").shares(frame.text, frame.label, by=frame.site)
    assert json.loads(json.dumps(ours)) == found

    result = run(*ask, "--by=date")
    assert list(json.loads(result.out)["groups"]) == ["2026-01", "2026-02"]
    assert json.loads(result.out)["shares"]["food"]["interval"] is None
    assert "no interval" in result.err
    with pytest.warns(HandfulWarning, match="no interval"):
        dates = pd.to_datetime(frame.date, dayfirst=True).to_numpy()
        assert handful.load("model").shares(NEW, by=dates) == json.loads(result.out)


def test_a_groups_name_stays_text(run, read_csv):
    write("in.csv", "text site", [("the cat", "=1+1"), ("the fog", "$\\x$<b>")])
    for output in ("out.csv", "out.xlsx", "out.svg"):
        shown = run("shares", "model", "in.csv", "--by=site", "-o", output).out
    assert "* Thin" in shown
    assert read_csv("out.csv")[-1]["site"] == "'=1+1"
    assert openpyxl.load_workbook("out.xlsx").active["A10"].data_type == "s"
    assert "$\\x$&lt;b&gt;" in Path("out.svg").read_text(encoding="utf-8")


def test_each_month_may_have_an_audit_of_its_own_size(run):
    for name, word, label, n in [("jan", "cat", "animal", 150), ("feb", "fog", "food", 30)]:
        texts = ["the rice" if i % 2 else f"the {word} {i}" for i in range(300)]
        day = datetime.date(2026, 1 + (name == "feb"), 1)
        pd.DataFrame({"text": texts, "day": day}).to_excel(f"{name}.xlsx", index=False)
        rows = [(texts[i], i, "food" if i % 2 else label) for i in range(n)]
        write(f"{name}.csv", "text row audit_label", rows)
    ask = ["shares", "model", "jan.xlsx", "feb.xlsx", "--json", "--audit=jan.csv"]
    assert "no row of 'feb.xlsx'" in run(*ask, status=2).err
    found = json.loads(run(*ask, "--audit=feb.csv", "--by=day").out)
    assert found["shares"]["animal"]["share"] == pytest.approx(0.25, abs=0.02)
    assert list(found["groups"]) == ["2026-01", "2026-02"]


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
    run("predict", "several", "all.json", "--labelled=some.json", "--review=r.json", "-oout.json")
    out = [(x["prediction"], x["status"]) for x in json.loads(Path("out.json").read_text())]
    assert out[90:] == [(x, "labelled") for x in labels[90:]]
    assert out[30:33] == [
        (["animal", "food"], "predicted"),
        (["animal"], "unsure"),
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
        ("shares model pool.csv new.csv --audit labelled.csv", "was trained on 36"),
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
