"""A codebook kept as a table, and what becomes of old sheets when it changes."""

from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

import handful
from handful import HandfulError
from handful.tables.codebook import read_task, write_codebook
from tests.cli.job import FAST, NEW, TRUE, figures, fill, read, truth, write
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.usefixtures("job")
ENTRIES = {
    "animal": {"description": "It names an animal.\nA pet, say.", "parent": "life", "code": 1},
    "food": {"description": "=Something to eat", "parent": "life", "was": "meal; snack"},
    "weather": {"code": 30},
}
TOML = """
[labels.animal]
description = ["It names an animal.", "A pet, say."]
parent = "life"
code = 1
[labels.food]
definition = "=Something to eat"
parent = "life"
was = ["meal", "snack"]
[labels.weather]
code = 30
"""


def test_a_table_a_toml_file_and_a_dict_are_one_codebook():
    expected = read_task({"labels": ENTRIES})
    assert expected.codebook.statements_of("animal") == ["It names an animal.", "A pet, say."]
    Path("own.toml").write_text(TOML)
    Path("typed.csv").write_text(
        'Label;Definition;Parent;Code;Was;Notes\r\nanimal ;"It names an animal.\nA pet, say.";life;'
        '1;;\r\n;;;;;\r\nfood;=Something to eat;Life;;"meal;snack";\r\nweather;;;30.0;;ask Q\r\n',
        "utf-8-sig",
        newline="",
    )
    for name in ("own.xlsx", "own.csv"):
        write_codebook(Path(name), expected.labels, expected.codebook)
    for name in ("own.toml", "typed.csv", "own.xlsx", "own.csv"):
        assert read_task(name) == expected
    assert openpyxl.load_workbook("own.xlsx").active["B3"].data_type == "s"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,meaning\na,b\nc,d\n", "no column 'label'"),
        ("label,description\na,x\n,y\n", "has no label"),
        ("label,description\na,x\nb,y\nA ,z\n", "one row for each label"),
        ("label,code\na,1\nb,1\n", "stands for both 'a' and 'b'"),
    ],
)
def test_a_codebook_that_is_unclear_is_refused(content, message):
    Path("codebook.csv").write_text(content)
    with pytest.raises(HandfulError, match=message):
        read_task("codebook.csv")


def test_a_sheet_to_label_shows_the_definitions(run):
    Path("own.toml").write_text(TOML)
    run("select", "new.csv", "--audit", "--task=own.toml", "-o", "sheet.xlsx")
    with ZipFile("sheet.xlsx") as book:
        assert any(b"It names an animal." in book.read(name) for name in book.namelist())
    said = run("select", "new.csv", "--audit", "--task=own.toml", "-o", "sheet.csv").err
    assert "animal: It names an animal. A pet, say." in said


def test_codes_and_earlier_names_are_read_as_todays_labels(run):
    Path("own.toml").write_text(TOML)
    spellings = {"animal": [1, "1.0"], "food": ["meal", "Snack"], "weather": [30, "weather"]}
    rows = [(x, spellings[y][i % 2]) for i, (x, y) in enumerate(zip(TEXTS, LABELS, strict=True))]
    write("old.csv", "text label", rows)
    for name, file in (("a", "old.csv"), ("b", "labelled.csv")):
        run("train", file, "--task=own.toml", "-o", name, *FAST)
    assert (handful.load("a").predict_proba(NEW) == handful.load("b").predict_proba(NEW)).all()
    fill("audit.csv", lambda text: spellings[truth(text)][0], to="old-audit.csv")
    found, expected = (
        figures(run, "shares", "a", "new.csv", f"--audit={x}")
        for x in ("old-audit.csv", "audit.csv")
    )
    assert found == expected

    in_python = handful.Classifier(recipe="fast", settings={"encoder": None}, task="own.toml")
    in_python.fit(TEXTS, [label for _, label in rows])
    assert in_python.classes_.tolist() == ["animal", "food", "weather"]


def test_a_label_that_the_codebook_no_longer_has_is_refused_with_its_rows(run):
    write("codebook.csv", "label description", [("animal", "A pet."), ("weather", "The sky.")])
    said = run("train", "labelled.csv", "--task=codebook.csv", "-o", "m", *FAST, status=2).err
    assert "'food'" in said
    assert f"labelled.csv row {LABELS.index('food') + 2}" in said.replace("line", "row")


def after_the_split(text):
    return "bird" if "bird" in text else truth(text)


@pytest.mark.parametrize("rest", ["pet", "animal"])
def test_a_split_asks_again_for_its_rows_and_never_shows_as_a_trend(run, rest):
    def answer(text):
        return after_the_split(text).replace("animal", rest)

    for month, texts in (("jan", NEW[:300]), ("feb", NEW[300:])):
        write(f"{month}.csv", "text date", [(x, f"2026-0{1 + (month == 'feb')}-15") for x in texts])
    run("select", "jan.csv", "--audit", "-n", 120, "-o", "jan-audit.csv")
    audited = fill("jan-audit.csv")
    rows = [(rest, "animal"), ("bird", "animal"), ("food", ""), ("weather", "")]
    write("codebook.csv", "label was", rows)
    task = "--task=codebook.csv"
    run("select", "feb.csv", "--audit", "-n", 120, task, "-o", "feb-audit.csv")
    fill("feb-audit.csv", answer)
    assert "--recode" in run("train", "labelled.csv", task, "-o", "m", *FAST, status=2).err

    old = ["--labelled=labelled.csv", "--labelled=jan-audit.csv"]
    run("select", "jan.csv", task, *old, "--recode", "-o", "again.csv")
    asked = [row["text"] for row in fill("again.csv", answer)]
    assert asked == [x for x in [*TEXTS, *(row["text"] for row in audited)] if truth(x) == "animal"]
    assert "on 36 rows" in run("train", "again.csv", "labelled.csv", task, "-o", "m", *FAST).out

    ask = ["shares", "m", "jan.csv", "feb.csv", "--by=date"]
    ask += ["--audit=jan-audit.csv", "--audit=feb-audit.csv"]
    assert "--recode" in run(*ask, status=2).err
    found = figures(run, *ask, "--audit=again.csv")
    assert found["audit_rows"] == 240
    assert not any(change["significant"] for change in found["changes"])
    low, high = found["groups"]["2026-01"]["shares"]["bird"]["interval"]
    assert low < sum("bird" in text for text in NEW[:300]) / 300 < high


def test_an_audit_from_before_a_split_is_refused_though_no_codebook_tells_of_it(run):
    labels = [
        after_the_split(x) if y == "animal" else y for x, y in zip(TEXTS, LABELS, strict=True)
    ]
    write(
        "split.csv",
        "text label",
        zip(TEXTS, (x.replace("animal", "pet") for x in labels), strict=True),
    )
    run("train", "split.csv", "-o", "m", *FAST)
    said = run("shares", "m", "new.csv", "--audit=audit.csv", status=2).err
    assert "the label 'animal', which the model lacks" in said


def test_a_sheet_of_disputes_settles_them(run):
    run("select", "new.csv", "--strategy=random", "-n", 60, "-o", "sheet.csv")
    rows = fill("sheet.csv", to="ann.csv")
    fill("sheet.csv", lambda x: "food" if "cake" in x else truth(x), to="bob.csv")
    disputed = [row["text"] for row in rows if "cake" in row["text"]]
    found = figures(run, "agree", "ann.csv", "bob.csv", "-o", "disputes.csv")
    assert (found["rows"], found["disputes"]) == (60, len(disputed))
    assert found["per_label"]["animal"]["kappa"] == 1
    ours = handful.agreement(*([row["label"] for row in read(x)] for x in ("ann.csv", "bob.csv")))
    assert ours == found | {"disputed": [i for i, x in enumerate(rows) if x["text"] in disputed]}
    sheet = fill("disputes.csv")
    assert [(x["text"], x["coder_1_ann"], x["coder_2_bob"]) for x in sheet] == [
        (text, "weather", "food") for text in disputed
    ]
    run("train", "disputes.csv", "ann.csv", "bob.csv", "-o", "m", *FAST)
    assert handful.load("m").predict(NEW).tolist() == TRUE


def test_disputes_in_an_audit_are_settled_and_never_trained_on(run):
    run("select", "new.csv", "--audit", "-o", "sheet.csv")
    fill("sheet.csv", to="ann.csv")
    fill("sheet.csv", lambda x: "food" if "cake" in x else truth(x), to="bob.csv")
    run("agree", "ann.csv", "bob.csv", "-o", "disputes.csv")
    fill("disputes.csv")
    found = figures(run, "evaluate", "model", "disputes.csv", "ann.csv", "bob.csv")
    assert found == figures(run, "evaluate", "model", "ann.csv")
    assert "on 36 rows" in run("train", "labelled.csv", "disputes.csv", "-o", "m", *FAST).out
