"""What the page makes of its audits. tests/shipping compares it with Python and the commands."""

import json
from pathlib import Path

import openpyxl
import pytest
from statsmodels.stats.proportion import proportion_confint

import handful
from handful import defaults
from tests.labelling.helpers import (
    add,
    answer,
    answer_next,
    audit,
    edit,
    fetch,
    listed,
    number_of,
    state,
    table,
    tally,
    truth,
    work,
    write_pool,
)
from tests.tiny import TEXTS

pytestmark = [
    pytest.mark.usefixtures("two_months"),
    pytest.mark.filterwarnings("ignore:The audit has no answer"),
]
MARCH = [f"{start} {text}" for start in ("so", "and", "then", "but", "now") for text in TEXTS]


@pytest.fixture
def march(project):
    """A third month, which is predicted and has no audit."""
    rows = (
        f"{text},{'NS'[n % 2]},{1 + 3 * (truth(text) == 'animal')}" for n, text in enumerate(MARCH)
    )
    write_pool("text,site,weight", *rows, name="march.csv")
    with project("march.csv", other=Path("january.csv")) as page:
        assert "not predicted" in page.get("download/coded.csv").text
        work(page, "predict")
        yield page


@pytest.fixture
def alone(march):
    march.post("files/1/remove"), march.post("files/2/remove")
    return march


def report(page, **asked):
    response = page.get("report", params=asked)
    assert response.is_success, response.text
    return response.json()


def model(page):
    return handful.load(state(page)["model"], device="cpu")


def test_an_audit_with_no_gaps_gives_the_accuracy_that_it_gave(project):
    shown = json.loads(Path("february-shown.json").read_bytes())["audit"]
    with project("february.csv", other=Path("january.csv")) as page:
        found = page.get("audit").json()
    assert (found["rows"], found["accuracy"]) == (shown["rows"], shown["accuracy"])
    assert found["accuracy_interval"] == pytest.approx(shown["interval"], abs=1e-3)


@pytest.mark.slow
def test_skipping_the_rows_that_the_model_gets_wrong_earns_it_nothing(alone):
    guess = {row["text"]: row["prediction"] for row in table(alone, "coded")}
    hard = set(MARCH[::4])
    audit(
        alone,
        120,
        lambda x: None if x in hard else ["animal", "meal", "weather"].index(guess[x]) + 1,
    )
    n_skipped, found = tally(alone)["audit"]["skipped"], alone.get("audit").json()
    assert found["unanswered_rows"] == n_skipped > 15
    assert (
        found["accuracy_interval"][0]
        <= proportion_confint(120 - n_skipped, 120, method="wilson")[0] + 1e-6
    )
    thresholds = alone.post("thresholds", json={"precision": 0.9, "save": False}).json()
    assert thresholds["json"]["coverage"] < 0.5


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_tiny_audit_moves_the_shares_a_little(alone, n_rows):
    counted = report(alone)["json"]
    audit(alone, n_rows, number_of)
    corrected = report(alone)["json"]
    assert (counted["audit_rows"], corrected["audit_rows"]) == (None, n_rows)
    for label, each in corrected["shares"].items():
        assert each["share"] == pytest.approx(counted["shares"][label]["share"], abs=0.1)
        assert each["interval"][0] < 1 / 3 < each["interval"][1]


def test_labels_given_outside_the_audit_count_even_if_the_model_lacks_them(alone):
    new = add(alone, "new").json()
    answer_next(alone, 18, label=new)
    audit(alone, 40, number_of)
    assert report(alone)["json"]["shares"]["new"]["share"] == pytest.approx(18 / len(MARCH))


@pytest.mark.parametrize("n_more", [0, 30])
@pytest.mark.slow
def test_labelling_all_of_a_labels_other_rows_after_the_audit_does_not_inflate_it(alone, n_more):
    sought = set(MARCH[::5])  # of which the model knows nothing
    audited = audit(alone, 60, lambda text: 1 + (text in sought))
    for text in sought.difference(audited):
        answer(alone, text, 2)
    audit(alone, n_more, 1)
    found = report(alone)["json"]["shares"]["meal"]
    assert found["interval"][0] <= 0.2 + 1e-6 < found["interval"][1]
    assert found["share"] == pytest.approx(0.2, abs=0.05)


def test_each_month_joins_the_report_with_its_own_audit(march):
    assert report(march)["files"] == [1, 2]
    audit(march, 40, number_of)
    found = report(march, by="(file)")["json"]
    assert {name: (x["rows"], x["audit_rows"]) for name, x in found["groups"].items()} == {
        "january.csv": (108, 15),
        "february.csv": (42, 8),
        "march.csv": (180, 40),
    }
    assert {x["against"][:3] + x["group"][:3] for x in found["changes"]} == {"janfeb", "febmar"}
    assert len(listed(march, reported=True, by="(file)", group="february.csv")) == 42


@pytest.mark.slow
def test_a_whole_audit_gives_the_true_nets_weighted_and_by_group(alone):
    audit(alone, len(MARCH), number_of)
    edit(alone, 1, parent="living"), edit(alone, 2, parent="living")
    found = report(alone, by="site", weight="weight", quotes=True)["json"]
    assert found["nets"]["living"]["share"] == pytest.approx(5 / 6)
    assert found["groups"]["N"]["shares"]["animal"]["share"] == pytest.approx(4 / 6)
    assert {truth(each["text"]) for each in found["quotes"]["meal"]} == {"food"}
    assert b"living" in fetch(alone, "report.html").content
    Path("report.xlsx").write_bytes(fetch(alone, "report.xlsx").content)
    cells = {
        x for sheet in openpyxl.load_workbook("report.xlsx") for row in sheet.values for x in row
    }
    assert "weather" in cells


def test_figures_wait_for_a_split_to_be_labelled_and_trained_on(alone):
    audit(alone, 20, number_of)
    alone.post("classes/1/split", json={"names": ["pet", "wild"]})
    assert "was split" in alone.get("report").text
    assert "was split" in alone.get("audit").text
    answer_next(alone, tally(alone)["split"], label=4)
    assert "Train again" in alone.get("report").text
    assert "Train again" in alone.get("download/coded.csv").text


@pytest.mark.slow
def test_the_coverage_is_said_before_thresholds_are_saved_and_then_holds(alone):
    guess = {row["text"]: row["prediction"] for row in table(alone, "coded")}
    audit(alone, 150, lambda text: 2 if guess[text] == "meal" else 3)  # "animal" is never right
    found = alone.post("thresholds", json={"precision": 0.8, "save": False}).json()
    assert (state(alone)["precision"], "No text gets 'animal'" in found["promise"]) == (None, True)
    alone.post("thresholds", json={"precision": 0.8, "save": True}).raise_for_status()
    statuses = model(alone).answers(MARCH)["status"]
    assert statuses.count("predicted") / len(MARCH) == pytest.approx(
        found["json"]["coverage"], abs=0.05
    )
    unsure = [row for row in table(alone, "coded") if row["status"] == "unsure"]
    assert {(row["prediction"], row["suggestion"]) for row in unsure} >= {("", "animal")}
    alone.post("thresholds/remove")
    assert "unsure" not in {row["status"] for row in table(alone, "coded")}


def test_the_review_queue_has_the_rows_that_the_cautious_sheet_leaves_blank(alone, monkeypatch):
    confidences = sorted(float(row["confidence"]) for row in table(alone, "coded"))
    monkeypatch.setattr(defaults, "REVIEW_CONFIDENCE", confidences[20])
    rows = [row for row in table(alone, "coded", cautious=True) if not row["prediction"]]
    queue = listed(alone, status="review")
    assert queue == [row["text"] for row in sorted(rows, key=lambda row: float(row["confidence"]))]
    assert len(queue) >= 15
    answer(alone, queue[0], 1)
    assert listed(alone, status="review") == queue[1:]


def test_no_two_downloads_share_a_name(alone):
    paths = ["labels.csv", "coded.csv", "coded.csv?cautious=1", "codebook.csv", "model.zip"]
    paths += ["report.html", "report.html?by=site"]
    names = {fetch(alone, f"{path}").headers["content-disposition"] for path in paths}
    assert len(names) == len(paths)


def test_each_file_has_its_own_coded_sheet(march):
    assert [len(table(march, "coded", file=number)) for number in (1, 2, 3)] == [108, 42, 180]
