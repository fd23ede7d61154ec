"""Audits as people really use them. Each figure holds, or is refused."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import handful
from handful import HandfulError, HandfulWarning
from tests.cli.job import FAST, NEW, SAMPLE, TRUE, figures, fill, read, truth, write
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.usefixtures("job")
SHARES = ("shares", "model", "new.csv")
ACCURACY = np.mean(["cake" not in text for text in NEW])


def draw(run, name, *flags, n=100, pool="new.csv", answer=truth):
    run("select", pool, "--audit", "-n", n, *flags, "-o", name)
    return {int(row["row"]) for row in fill(name, answer)}


def assert_holds(found, labels=TRUE):
    for label, count in Counter(labels).items():
        low, high = found["shares"][label]["interval"]
        assert low <= count / len(labels) <= high


def width(found):
    return np.mean([np.diff(each["interval"]) for each in found["shares"].values()])


def test_an_audit_that_is_drawn_again_or_coded_twice_counts_each_row_once(run):
    first, again = draw(run, "a.csv"), draw(run, "b.csv", n=150)
    assert first < again
    shutil.copy("b.csv", "second-coder.csv")
    expected = figures(run, *SHARES, "--audit=b.csv")
    assert expected["audit_rows"] == 150
    for files in (["a.csv", "b.csv"], ["b.csv", "second-coder.csv"]):
        found = figures(run, *SHARES, *(f"--audit={file}" for file in files))
        assert found["audit_rows"] == 150
        for label, each in expected["shares"].items():
            assert found["shares"][label]["interval"] == pytest.approx(each["interval"])
        assert figures(run, "evaluate", "model", *files)["rows"] == 150


@pytest.mark.parametrize("flags", [[], ["--model=model"]])
def test_an_audit_is_extended_with_rows_that_it_lacks(run, flags):
    first = draw(run, "a.csv", *flags)
    more = draw(run, "b.csv", "--labelled=a.csv", *flags)
    assert len(first | more) == 200
    found = figures(run, *SHARES, "--audit=a.csv", "--audit=b.csv")
    assert_holds(found)
    assert found["audit_rows"] == 200
    assert width(found) < 0.8 * width(figures(run, *SHARES, "--audit=a.csv"))


def test_python_extends_an_audit_as_the_command_does(run):
    rows = handful.select(NEW, audit=True, n=50, model="model")
    audit = {row: TRUE[row] for row in rows}
    more = handful.select(NEW, audit=audit, n=50, model="model")
    assert set(rows) == draw(run, "a.csv", "--model=model", n=50)
    assert set(more) == draw(run, "b.csv", "--model=model", "--labelled=a.csv", n=50)
    found = handful.load("model").shares(NEW, audit | {row: TRUE[row] for row in more})
    expected = figures(run, *SHARES, "--audit=a.csv", "--audit=b.csv")
    for label, each in expected["shares"].items():
        assert found["shares"][label]["interval"] == pytest.approx(each["interval"])


def test_a_stratified_draw_is_blind_and_takes_more_of_a_rare_answer(run):
    texts = [f"the {'fog' if i % 25 == 0 else 'cat'} {i}" for i in range(1000)]
    write("rare.csv", "text", [[text] for text in texts])
    rows = draw(run, "a.csv", "--model=model", pool="rare.csv")
    assert list(read("a.csv")[0]) == ["text", "row", "drawn", "sample", "audit_label"]
    assert len({row["sample"] for row in read("a.csv")}) == 1
    assert sum(row % 25 == 0 for row in rows) > 3 * 4
    found = figures(run, "shares", "model", "rare.csv", "--audit=a.csv")
    assert found["shares"]["weather"]["share"] == pytest.approx(0.04, abs=0.005)


@pytest.mark.parametrize("lost", [["drawn"], ["row"], ["row", "drawn"]])
def test_a_stratified_sheet_without_its_record_does_not_pass_for_a_plain_one(run, lost):
    draw(run, "a.csv", "--model=model")
    rows = [{key: cell for key, cell in row.items() if key not in lost} for row in read("a.csv")]
    write("a.csv", " ".join(rows[0]), (row.values() for row in rows))
    for command in (["evaluate", "model", "a.csv"], [*SHARES, "--audit=a.csv"]):
        assert "line 2 is from a stratified audit" in run(*command, status=2).err


@pytest.mark.parametrize("how", ["blank", "deleted"])
def test_hard_rows_without_an_answer_could_have_any_label(run, how):
    draw(run, "a.csv", n=300, answer=lambda text: "" if "cake" in text else truth(text))
    n_hard = sum(not row["audit_label"] for row in read("a.csv"))
    if how == "deleted":
        rows = [row for row in read("a.csv") if row["audit_label"]]
        write("a.csv", " ".join(rows[0]), (row.values() for row in rows))
    found = figures(run, "evaluate", "model", "a.csv", "--precision=0.9")
    assert found["unanswered_rows"] == n_hard
    assert found["accuracy_interval"][0] < ACCURACY
    assert found["thresholds"]["food"]["min_confidence"] is None
    assert_holds(figures(run, *SHARES, "--audit=a.csv"))


@pytest.mark.parametrize(
    "command",
    [
        "select new.csv --strategy random -n 150 -o picked.csv",
        "predict model new.csv --min-confidence 1 --review picked.csv",
    ],
)
def test_picked_rows_give_no_guarantee(run, command):
    run(*command.split())
    fill("picked.csv")
    found = figures(run, "evaluate", "model", "picked.csv")
    assert (found["accuracy_interval"], "were picked" in found["caveat"]) == (None, True)
    refused = run("evaluate", "model", "picked.csv", "--precision=0.8", "--save", status=2)
    assert "were picked" in refused.err
    assert "were picked" in run(*SHARES, "--audit=picked.csv", status=2).err
    assert figures(run, "evaluate", "model", "picked.csv", "audit.csv")["rows"] == len(SAMPLE)


@pytest.mark.parametrize("audit", ["drawn.csv", "audit.csv"])
def test_rows_that_came_after_the_draw_need_their_own(run, audit):
    draw(run, "drawn.csv")
    later = [f"the cake {number}" for number in range(600, 1200)]
    write("new.csv", "text", [[text] for text in NEW + later])
    assert "600 texts added since" in run(*SHARES, f"--audit={audit}", status=2).err.replace(
        f"{1199 - max(SAMPLE)} texts", "600 texts"
    )
    assert min(draw(run, "more.csv", f"--labelled={audit}", n=60)) > max(SAMPLE)
    found = figures(run, *SHARES, f"--audit={audit}", "--audit=more.csv")
    assert_holds(found, TRUE + ["weather"] * 600)


def test_sorting_the_pool_changes_no_figure(run):
    draw(run, "a.csv", "--model=model")
    before = figures(run, *SHARES, "--audit=a.csv")["shares"]
    write("new.csv", "text", [[text] for text in sorted(NEW)])
    for label, each in figures(run, *SHARES, "--audit=a.csv")["shares"].items():
        assert each["interval"] == pytest.approx(before[label]["interval"])


def test_a_changed_record_is_named(run):
    draw(run, "a.csv")
    Path("a.csv").write_text(Path("a.csv").read_text().replace("&size=100", "", 1))
    assert "'drawn' of a.csv" in run(*SHARES, "--audit=a.csv", status=2).err


def test_the_accuracy_is_that_of_rows_which_the_model_did_not_learn(run):
    learned = [i for i in SAMPLE if "cake" not in NEW[i]][:12]
    write("more.csv", "text label", [(NEW[i], TRUE[i]) for i in learned])
    run("train", "labelled.csv", "more.csv", "-o", "m", *FAST)
    found = figures(run, "evaluate", "m", "audit.csv")
    others = [i for i in SAMPLE if i not in learned]
    assert (found["rows"], found["trained_rows"]) == (188, 12)
    guesses = handful.load("m").predict([NEW[i] for i in others])
    assert found["accuracy"] == pytest.approx(np.mean(guesses == [TRUE[i] for i in others]))


def test_the_training_rows_do_not_pass_for_an_audit(run):
    write("all.csv", "text", [[text] for text in random.Random(0).sample(TEXTS + NEW, 636)])
    said = run("shares", "model", "all.csv", "--audit=labelled.csv", status=2).err
    assert "was trained on 36" in said


def test_an_audit_whose_errors_were_trained_on_is_spent(run):
    draw(run, "a.csv", n=200)
    errors = [(row["text"], "weather") for row in read("a.csv") if "cake" in row["text"]]
    write("errors.csv", "text label", errors)
    write("few.csv", "text label", list(zip(TEXTS, LABELS, strict=True))[::4])
    run("train", "few.csv", "errors.csv", "-o", "m", *FAST)
    found = figures(run, "evaluate", "m", "a.csv")
    assert (found["accuracy_interval"], "more than chance" in found["caveat"]) == (None, True)


def test_labels_outside_the_audit_count_as_known(run):
    texts = NEW[:47]
    write("in.csv", "text", [[text] for text in texts])
    write("own.csv", "text label", [(texts[0], "vehicle"), (texts[1], "vehicle")])
    found = figures(run, "shares", "model", "in.csv", "--labelled=own.csv")
    assert found["shares"]["vehicle"]["share"] == pytest.approx(2 / 47)
    draw(
        run, "a.csv", pool="in.csv", n=15, answer=lambda x: "vehicle" * (x in texts[:2]) or truth(x)
    )
    found = figures(run, "shares", "model", "in.csv", "--labelled=own.csv", "--audit=a.csv")
    assert found["shares"]["vehicle"]["interval"][0] == pytest.approx(2 / 47)


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_tiny_audit_moves_the_count_a_little(n_rows):
    model = handful.load("model")
    with pytest.warns(HandfulWarning, match="no interval"):
        counted = model.shares(NEW)["shares"]
    rows = [row for row, text in enumerate(NEW) if "cake" in text][:n_rows]
    for label, each in model.shares(NEW, dict.fromkeys(rows, "weather"))["shares"].items():
        assert each["share"] == pytest.approx(counted[label]["share"], abs=n_rows / 30)


def test_without_an_audit_shares_are_counts(run):
    counts = Counter(handful.load("model").predict(NEW))
    found = figures(run, *SHARES)["shares"]
    assert found == {
        label: {"share": pytest.approx(n / 600), "interval": None} for label, n in counts.items()
    }


def test_a_model_that_had_no_labels_gives_no_shares_without_an_audit(make_fast):
    model = make_fast(labels=sorted(set(LABELS))).fit([], [], pool=NEW[:200])
    with pytest.raises(HandfulError, match="takes an audit"):
        model.shares(NEW)
    assert_holds(model.shares(NEW, {row: TRUE[row] for row in SAMPLE}))


def test_a_text_is_evidence_once(run):
    shutil.copy("labelled.csv", "copy.csv")
    once = run("train", "labelled.csv", "-o", "m", *FAST).out
    assert "36 held-out rows" in once
    assert run("train", "labelled.csv", "copy.csv", "-o", "m", "--force", *FAST).out == once


@pytest.mark.parametrize(
    "flags", ["--weight a --weight b", "-o a.csv --output b.csv", "--sheet 1 --sheet=2"]
)
def test_no_repeated_flag_is_dropped(run, flags):
    assert "is given twice" in run(*SHARES, *flags.split(), status=2).err


def test_another_model_or_a_column_is_compared_on_the_same_rows(run):
    write("better.csv", "text label", [("the cake", "weather"), ("a cake", "weather")])
    rows = [(x, "weather" if "cake" in x else y) for x, y in zip(TEXTS, LABELS, strict=True)]
    write("relabelled.csv", "text label", rows)
    run("train", "relabelled.csv", "better.csv", "-o", "better", *FAST)
    found = figures(run, "evaluate", "better", "audit.csv", "--against=model")["against"]
    gain = np.mean(["cake" in NEW[i] for i in SAMPLE])
    assert found["accuracy"]["difference"] == pytest.approx(gain)
    assert 0 < found["accuracy"]["interval"][0] < gain < found["accuracy"]["interval"][1]
    assert found["macro_f1"]["interval"][0] > 0

    guesses = handful.load("model").predict(NEW)
    write("own.csv", "text label llm", [(NEW[i], TRUE[i], guesses[i].upper()) for i in SAMPLE])
    ask = ["evaluate", "better", "own.csv", "--against=llm"]
    assert figures(run, *ask)["against"] == found
    assert "This model is better" in run(*ask, "--report=report.html").out
    page = Path("report.html").read_text("utf-8")
    assert all((f">{NEW[i]}<" in page) == ("cake" in NEW[i]) for i in SAMPLE)
    ours = handful.load("better").evaluate(NEW, "audit.csv", against=handful.load("model"))
    assert json.loads(json.dumps(ours["against"])) == found
    assert "neither a model's folder nor a column" in run(*ask[:3], "--against=lm", status=2).err


def test_a_shared_folder_lets_nobody_test_a_guess(run, monkeypatch, tmp_path):
    secret = "my card pin is 4831"
    write("own.csv", "text label", [(secret, "food")])
    run("train", "labelled.csv", "own.csv", "-o", "shared", *FAST)
    guesses = [f"my card pin is {pin:04}" for pin in random.Random(0).sample(range(10_000), 50)]
    write("guesses.csv", "text label", [(text, "food") for text in [secret, *guesses]])
    assert figures(run, "evaluate", "shared", "guesses.csv")["trained_rows"] == 1

    monkeypatch.setenv("HANDFUL_KEY_FILE", str(tmp_path / "another user's key"))
    run("train", "labelled.csv", "own.csv", "-o", "theirs", *FAST)
    ours, theirs = (
        set(json.loads(Path(name, "handful.json").read_text())["seen"].split())
        for name in ("shared", "theirs")
    )
    assert not ours & theirs
    result = run("evaluate", "shared", "guesses.csv", "--json")
    assert json.loads(result.out)["trained_rows"] is None
    assert "cannot tell here which texts it was trained on" in result.err
    ask = ["evaluate", "shared", "guesses.csv", "--labelled=own.csv"]
    assert figures(run, *ask)["trained_rows"] == 1
