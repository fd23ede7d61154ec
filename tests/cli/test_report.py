"""The analyst's report: shares by group, nets, weights, changes and quotes."""

import datetime
import json
import random
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import handful
from handful import HandfulWarning
from tests.cli.job import FAST, NEW, SAMPLE, TRUE, figures, fill, read, truth, write

pytestmark = pytest.mark.usefixtures("job")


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
        drawn = sorted(random.Random(0).sample(range(300), n))
        rows = [(texts[i], i, "food" if i % 2 else label) for i in drawn]
        write(f"{name}.csv", "text row audit_label", rows)
    ask = ["shares", "model", "jan.xlsx", "feb.xlsx", "--json", "--audit=jan.csv"]
    assert "no row of 'feb.xlsx'" in run(*ask, status=2).err
    found = json.loads(run(*ask, "--audit=feb.csv", "--by=day").out)
    assert found["shares"]["animal"]["share"] == pytest.approx(0.25, abs=0.02)
    assert list(found["groups"]) == ["2026-01", "2026-02"]


@pytest.fixture
def themed(run):
    """A model whose codebook puts animal and food under one parent."""
    rows = [("animal", "It is about an animal.", "life"), ("food", "", "life"), ("weather", "", "")]
    write("codebook.csv", "label description parent", rows)
    run("train", "labelled.csv", "--task=codebook.csv", "-o", "themed", *FAST)
    return "themed"


def test_parents_get_nets_figures_and_a_column(run, themed):
    found = figures(run, "shares", themed, "new.csv", "--audit=audit.csv")
    low, high = found["nets"]["life"]["interval"]
    assert low < 1 - TRUE.count("weather") / 600 < high < low + 0.12
    parts = found["shares"]["animal"]["share"] + found["shares"]["food"]["share"]
    assert found["nets"]["life"]["share"] == pytest.approx(parts)

    parents = figures(run, "evaluate", themed, "audit.csv")["parents"]
    assert list(parents["per_class"]) == ["life", "weather"]
    assert parents["accuracy"] == pytest.approx(np.mean(["cake" not in NEW[i] for i in SAMPLE]))

    write("in.csv", "text", [["the fog"], ["cat soup"]])
    animal, food, _ = handful.load(themed).predict_proba(["cat soup"])[0]
    least = (max(animal, food) + animal + food) / 2
    run("predict", themed, "in.csv", "--min-confidence", least, "-o", "out.csv")
    rows = [(row["prediction"], row["parent"]) for row in read("out.csv")]
    assert rows == [("weather", "weather"), ("", "life")]


def test_weights_give_weighted_shares_and_an_effective_base(run):
    weights = np.array([3.0 if label == "animal" else 0.5 for label in TRUE])
    write("in.csv", "text w", zip(NEW, (f"{x}".replace(".", ",") for x in weights), strict=True))
    found = figures(run, "shares", "model", "in.csv", "--audit=audit.csv", "--weight=w")
    assert found["effective_rows"] == round(weights.sum() ** 2 / (weights**2).sum(), 1)
    for label, each in found["shares"].items():
        low, high = each["interval"]
        assert low < np.average(np.array(TRUE) == label, weights=weights) < high < low + 0.1
    ours = handful.load("model").shares(NEW, "audit.csv", weight=weights)
    assert json.loads(json.dumps(ours)) == found


@pytest.mark.parametrize("weight", ["", "-1", "heavy", "inf"])
def test_a_row_with_a_text_needs_a_weight(run, weight):
    write("in.csv", "text w", [("the cat", 1), ("", ""), ("the fog", weight)])
    said = run("shares", "model", "in.csv", "--weight=w", status=2).err
    assert f"has {weight!r} at in.csv row 4" in said.replace("line", "row")


def two_months(run, second_words):
    """January is NEW's first half. Returns the flags of ``shares``."""
    words = random.Random(2).choices(second_words, k=300)
    texts = [*NEW[:300], *(f"the {word} {i}" for i, word in enumerate(words, 300))]
    rows = [(x, f"2026-0{1 + i // 300}-15", "NS"[i % 2]) for i, x in enumerate(texts)]
    write("both.csv", "text date site", rows)
    run("select", "both.csv", "--audit", "-n", 240, "-o", "drawn.csv")
    fill("drawn.csv")
    return ["both.csv", "--audit=drawn.csv", "--by=date"]


def test_a_real_change_is_found_and_a_steady_label_is_not(run):
    flags = two_months(run, ["cat", "soup", "rice", "fog", "fog", "fog", "cake"])
    found = figures(run, "shares", "model", *flags)
    changes = {each["label"]: each for each in found["changes"]}
    assert {(x["group"], x["against"]) for x in changes.values()} == {("2026-02", "2026-01")}
    assert {label: x["significant"] for label, x in changes.items()} == {
        "animal": True,
        "food": False,
        "weather": True,
    }
    true = [truth(row["text"]) == "weather" for row in read("both.csv")]
    low, high = changes["weather"]["interval"]
    assert 0 < low < np.mean(true[300:]) - np.mean(true[:300]) < high
    said = run("shares", "model", *flags).out
    assert re.search(r"“weather” rose from \d+% in January 2026 to \d+% in February 2026", said)


def test_a_small_audit_says_how_many_rows_would_tell(run):
    flags = two_months(run, ["cat", "soup", "rice", "fog", "fog", "fog", "cake"])
    run("select", "both.csv", "--audit", "-n", 14, "-o", "small.csv")
    fill("small.csv")
    flags[1] = "--audit=small.csv"
    change = figures(run, "shares", "model", *flags)["changes"][-1]
    assert (change["significant"], change["verdict"]) == (False, "audit too small")
    assert 0 < change["more_rows"] < 600 - 14
    assert "more audit rows would tell" in run("shares", "model", *flags).out


def test_two_columns_give_a_cross_table_and_groups_stand_against_the_rest(run):
    flags = two_months(run, ["cat", "soup", "fog"])
    found = figures(run, "shares", "model", "--by=site", *flags)
    assert {name: x["rows"] for name, x in found["groups"].items()} == {
        f"{site} / 2026-0{month}": 150 for site in "NS" for month in (1, 2)
    }
    assert {(x["group"], x["against"]) for x in found["changes"]} == {
        (f"{site} / 2026-02", f"{site} / 2026-01") for site in "NS"
    }
    by_site = figures(run, "shares", "model", *flags[:2], "--by=site")["changes"]
    assert {(x["group"], x["against"]) for x in by_site} == {("N", None), ("S", None)}


def test_quotes_come_when_asked_for_with_peoples_first_and_no_near_copies(run):
    texts = [
        "the cat sat on the warm stove all day",
        "The cat sat on the warm stove all day!!",
        "a dog barked at our new postman",
        "my bird will not stop singing at night",
    ]
    write("in.csv", "text", [[text] for text in texts])
    write("own.csv", "text label", [(texts[3], "animal")])
    ask = ["shares", "model", "in.csv", "--labelled=own.csv"]
    quotes = figures(run, *ask, "--quotes=4")["quotes"]["animal"]
    assert quotes[0] == {"text": texts[3], "labelled": True}
    assert sorted(x["text"].lower()[:5] for x in quotes[1:]) == ["a dog", "the c"]
    run(*ask, "-o", "report.html")
    assert "postman" not in Path("report.html").read_text("utf-8") + run(*ask, "--json").out


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_page_or_workbook_in_which_texts_stay_text(run, themed):
    flags = two_months(run, ["cat", "soup", "rice", "fog", "fog", "fog", "cake"])
    hostile = "=the cat <script>alert(1)</script> <img src=x>"
    with Path("both.csv").open("a") as file:
        file.write(f"{hostile},2026-02-15,N\n")
    write("own.csv", "text label", [(hostile, "animal")])
    for name in ("report.html", "report.xlsx"):
        run("shares", themed, *flags, "--labelled=own.csv", "--quotes=2", "-o", name)
    page = Page("report.html")
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    for part in (hostile, "“weather” rose", "life (net)", "It is about an animal.", "240 texts"):
        assert part in page.text
    book = openpyxl.load_workbook("report.xlsx")
    assert (book["quotes"]["B2"].value, book["quotes"]["B2"].data_type) == (hostile, "s")
    assert "“weather” rose" in str(list(book["in words"].values))
    assert {row[0]: row[6] for row in book["changes"].values}["weather"] == "real"


def test_each_question_is_a_text_of_its_own(run):
    write("survey.csv", "id Best Worst", [(i, NEW[i], NEW[300 + i] * (i > 9)) for i in range(300)])
    each = ["--each", "--text-column=Best", "--text-column=Worst"]
    run("predict", "model", "survey.csv", *each, "-o", "out.csv")
    rows, expected = read("out.csv"), handful.load("model").predict(NEW).tolist()
    assert list(rows[0])[3:] == [
        f"{question}_{name}"
        for question in ("Best", "Worst")
        for name in ("prediction", "confidence")
    ]
    assert [row["Best_prediction"] for row in rows] == expected[:300]
    assert [row["Worst_prediction"] for row in rows] == [""] * 10 + expected[310:]

    run("select", "survey.csv", *each, "--audit", "-o", "drawn.csv")
    assert {row["question"] for row in fill("drawn.csv")} == {"Best", "Worst"}
    found = figures(run, "shares", "model", "survey.csv", *each, "--audit=drawn.csv")["groups"]
    assert {name: x["rows"] for name, x in found.items()} == {"Best": 300, "Worst": 290}
    low, high = found["Worst"]["shares"]["weather"]["interval"]
    assert low < TRUE[310:].count("weather") / 290 < high
    assert figures(run, "evaluate", "model", "drawn.csv", *each)["rows"] == 200


def test_a_sheet_with_labels_for_each_question_is_trained_on(run):
    rows = [(NEW[i], TRUE[i], NEW[50 + i], TRUE[50 + i]) for i in range(50)]
    write("coded.csv", "Best Best_label Worst Worst_label", rows)
    each = ["--each", "--text-column=Best", "--text-column=Worst"]
    assert "on 100 rows" in run("train", "coded.csv", *each, "-o", "m", *FAST).out
    assert handful.load("m").predict(["the cake"]).tolist() == ["weather"]
