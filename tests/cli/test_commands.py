import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import handful
from handful.cli.options import split_labels
from handful.selection.strategies import STRATEGIES
from tests.tiny import LABELS, LEARNS, SUBJECTS, TEXTS


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_from_a_pool_to_predictions(run, train, tiny, read_csv):
    select = ["select", "pool.csv", "--labels", "animal, food,weather", "--model", tiny()]
    assert run(*select, "-n", 24, "-o", "todo.csv").out == ""
    todo = read_csv("todo.csv")
    rows = handful.select(TEXTS, list(SUBJECTS), n=24, model=tiny())
    blank = {"drawn": "how=picked&column.text=text", "label": ""}
    assert todo == [{"id": f"{i:03}", "text": TEXTS[i], "row": str(i), **blank} for i in rows]
    write_lines("one.jsonl", [row | {"label": LABELS[int(row["row"])]} for row in todo])

    run(*select, "-n", 12, "--labelled", "one.jsonl", "-o", "more.csv")
    more = read_csv("more.csv")
    assert {int(row["row"]) for row in more} == set(range(36)) - set(rows)
    write_lines("two.jsonl", [row | {"label": LABELS[int(row["row"])]} for row in more])

    report = train("one.jsonl", "two.jsonl", "--pool", "pool.csv", "-o", "model", **LEARNS).out
    assert "on 36 rows" in report
    run("predict", "model", "pool.csv", "-o", "out.csv")
    predictions = read_csv("out.csv")
    assert list(predictions[0]) == ["id", "text", "prediction", "confidence"]
    accuracy = np.mean([row["prediction"] for row in predictions] == np.array(LABELS))
    figures = json.loads(run("evaluate", "model", "labelled.csv", "--json").out)
    assert figures["accuracy"] == accuracy > 0.9
    assert figures["per_class"]["food"]["rows"] == 12
    assert f"Accuracy {accuracy:.1%}" in run("evaluate", "model", "labelled.csv").out
    assert not list(Path().glob(".*"))


def test_the_command_line_trains_what_python_does(train, make_classifier):
    train("labelled.csv", "-o", "model")
    expected = make_classifier().fit(TEXTS, LABELS).predict_proba(TEXTS)
    np.testing.assert_allclose(handful.load("model").predict_proba(TEXTS), expected, atol=1e-6)


def test_a_quoted_label_may_hold_a_comma():
    assert split_labels('staff, "food, drink",12" pizza,') == ["staff", "food, drink", '12" pizza']


def test_select_ignores_the_pools_labels(run, tiny, read_csv):
    for pool in ("pool", "labelled"):
        run(
            "select",
            f"{pool}.csv",
            "--labels=cat,dog",
            "-n8",
            f"--model={tiny()}",
            f"-o{pool}2.csv",
        )
    hidden, shown = read_csv("pool2.csv"), read_csv("labelled2.csv")
    assert [row["row"] for row in hidden] == [row["row"] for row in shown]
    assert {row["label"] for row in shown} == {""}
    assert [row["label_original"] for row in shown] == [LABELS[int(row["row"])] for row in shown]


def test_predictions_stay_aligned_and_blank_rows_are_named(run, model_folder, fitted):
    texts = ["the fog", None, "", "NA"]
    write_lines("in.jsonl", [{"id": i, "text": text} for i, text in enumerate(texts)])
    result = run("predict", model_folder, "in.jsonl", "--probabilities", "--output-format=jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [row["text"] for row in rows] == texts
    assert [row["confidence"] is None for row in rows] == [False, True, True, False]
    shown = [rows[0][f"probability_{label}"] for label in SUBJECTS]
    assert shown == pytest.approx(fitted.predict_proba(["the fog"])[0], abs=1e-5)
    assert (rows[0]["prediction"], rows[0]["confidence"]) == ("weather", max(shown))
    assert "2 blank texts: in.jsonl line 2, in.jsonl line 3" in result.err


def test_unsure_predictions_are_left_blank(run, model_folder, fitted, read_csv):
    confidence = fitted.predict_proba(TEXTS).max(1)
    threshold = np.sort(confidence)[4:6].mean()
    result = run(
        "predict", model_folder, "pool.csv", "--min-confidence", threshold, "-o", "out.csv"
    )
    assert [row["prediction"] == "" for row in read_csv("out.csv")] == list(confidence < threshold)
    assert "Left 5 predictions blank" in result.err


def test_the_report_shows_errors_as_text(run, model_folder):
    Path("test.csv").write_text("text,label\nfog and rain,weather\n<script>$x cat</script>,<b>\n")
    run("evaluate", model_folder, "test.csv", "--report", "report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<td>&lt;script&gt;$x cat&lt;/script&gt;</td><td>&lt;b&gt;</td>" in page
    assert "<script" not in page
    assert "Accuracy <b>50.0%</b>" in page
    assert (
        "--force" in run("evaluate", model_folder, "test.csv", "--report=report.html", status=2).err
    )


def test_evaluate_says_which_rows_were_trained_on(run, model_folder):
    Path("new.csv").write_text("text,label\nfog and rain,weather\nsoup and rice,food\n")
    Path("old.csv").write_text("text,label\nThe  Fog,weather\nthe cat,animal\n")
    assert "trained on" not in run("evaluate", model_folder, "new.csv").out
    both = ["evaluate", model_folder, "new.csv", "old.csv"]
    assert json.loads(run(*both, "--json").out)["trained_rows"] == 2
    scope = "2 rows, leaving out 2 that the model was trained on"
    assert scope in run(*both, "--report=report.html").out
    assert scope in Path("report.html").read_text(encoding="utf-8")


def test_evaluate_leaves_out_the_texts_that_the_task_ignores(run, train):
    Path("task.toml").write_text(Path("task.toml").read_text() + '\nignore = ["no comment"]')
    train("labelled.csv", "-o", "model")
    Path("test.csv").write_text("text,label\nthe fog,weather\nno comment,animal\n")
    assert json.loads(run("evaluate", "model", "test.csv", "--json").out)["rows"] == 1


def test_train_reports_its_estimate_or_that_it_has_none(train):
    assert "from 36 held-out rows" in train("labelled.csv", "-o", "four", runs=4).out
    assert "No estimate" in train("labelled.csv", "-o", "one").out


def test_prompts_can_name_any_columns(run, train):
    Path("task.toml").write_text('prompts = ["{body}{sep}{Subject line} is about {mask}."]')
    pairs = zip(TEXTS, LABELS, strict=True)
    write_lines("mail.jsonl", [{"Subject line": t, "body": "cat", "label": x} for t, x in pairs])
    train("mail.jsonl", "-o", "model", **LEARNS)
    assert json.loads(run("evaluate", "model", "mail.jsonl", "--json").out)["accuracy"] > 0.8
    assert "{Subject line} is about" in train("labelled.csv", "-o", "other", status=2).err


def test_words_epoch_by_epoch(run, train):
    train("labelled.csv", "-o", "model", "--recipe", "lplm", epochs=3, top_k=2)
    history = json.loads(run("words", "model", "--json").out)["history"]
    lines = run("words", "model", "--epochs").out.splitlines()
    assert len(lines) == 1 + 3 * 3
    assert lines[5].split(None, 3) == ["food", "1", "2", ", ".join(history[0][1]["food"])]


def test_labels_that_the_model_lacks_count_as_errors(run, model_folder):
    Path("test.csv").write_text("text,label\nthe fog,Weather\nthe cat,vehicle\n")
    result = run("evaluate", model_folder, "test.csv", "--json")
    assert json.loads(result.out)["accuracy"] == 0.5
    assert "but not 'vehicle'" in result.err


@pytest.mark.slow
def test_nothing_is_replaced_without_force(run, train, model_folder):
    Path("out.csv").write_text("mine")
    select = ["select", "pool.csv", "--labels=a,b", "-o", "out.csv"]
    for command in (select, ["predict", model_folder, "pool.csv", "-o", "out.csv"]):
        assert "--force" in run(*command, status=2).err
    assert Path("out.csv").read_text() == "mine"
    run(*select, "--force")
    assert Path("out.csv").read_text() != "mine"

    train("labelled.csv", "-o", "model")
    assert "--force" in train("labelled.csv", "-o", "model", status=2).err
    train("labelled.csv", "-o", "model", "--force", "--seed", 9)
    assert handful.load("model").random_state == 9
    assert "would be lost" in train("labelled.csv", "-o", ".", "--force", status=2).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train gone.csv -o m", "gone.csv"),
        ("train labelled.csv -o m --set runs", "NAME=VALUE"),
        ("train labelled.csv -o m --recipe bets", "Unknown recipe"),
        ("train labelled.csv -o m --task gone.toml", "task file gone.toml"),
        ("train labelled.csv -o m --model ./gone/x", "no model folder"),
        ("train labelled.csv -o pool.csv/m", "Cannot write"),
        ("select pool.csv --strategy ipusd -o out.csv", "--labels"),
        ("select pool.csv --labels a,b --prompts topics", "Did you mean 'topic'"),
        ("select pool.csv --labels a,b --candidates many", "whole number"),
        ("predict gone pool.csv -o out.csv", "no such folder"),
        ("evaluate . labelled.csv", "no handful.json"),
    ],
)
def test_a_mistake_exits_2_and_leaves_nothing(run, command, message):
    before = set(Path().iterdir())
    result = run(*command.split(), status=2)
    assert result.err.splitlines()[-1].startswith("Error: ")
    assert message in result.err.splitlines()[-1]
    assert (result.out, set(Path().iterdir())) == ("", before)


def test_help_names_every_strategy(run):
    shown = run("select", "--help").out
    assert [name for name in STRATEGIES if name not in shown] == []


@pytest.mark.slow
@pytest.mark.parametrize("command", ["--help", "train --help", "inspect labelled.csv"])
def test_help_and_inspect_do_not_import_torch(run, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "handful", *command.split()]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"torch", "transformers", "sklearn"})
