"""The README and the tutorial, word for word, with small models in place of the default ones."""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from examples.quickstart import COMMANDS
from handful import defaults
from handful.backbones.hub import locate
from scripts.tutorial import PAGE, ROOT, STEP
from tests.processes import client, server

pytestmark = pytest.mark.pretrained

README = (ROOT / "README.md").read_text("utf-8")


@pytest.fixture
def shell(run, tiny, tiny_entailment, tmp_path, monkeypatch):
    """Runs a line in a copy of examples/ or above it. A folder wins over a name on the Hub."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=_made_by_a_reader)
    stand_ins = {defaults.MODEL: tiny(), defaults.ENCODER: locate(defaults.SMALL_ENCODER)}
    stand_ins[defaults.ENTAILMENT] = tiny_entailment
    for folder in (tmp_path, tmp_path / "examples"):
        for name, model in stand_ins.items():
            shutil.copytree(model, folder / name)

    def command(line):
        program, *words = shlex.split(line)
        if program == "handful":
            return run(*words).out
        monkeypatch.setattr(sys, "argv", words)
        runpy.run_path(words[0])
        return ""

    return command


def _made_by_a_reader(_, names):
    return [
        x
        for x in names
        if x not in ("feedback.xlsx", "april.xlsx") and Path(x).suffix not in (".csv", ".py")
    ]


def _without_figures(text):
    return {re.sub(r"[\d.]+", "0", " ".join(line.split())) for line in text.splitlines()}


def test_the_quick_start_prints_what_the_readme_shows(shell):
    said = "".join(map(shell, COMMANDS)) + Path("demo/predictions.csv").read_text("utf-8-sig")
    shown = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1].replace("...\n", "")
    assert _without_figures(shown) <= _without_figures(said)
    assert float(re.search(r"Accuracy ([\d.]+)%", said)[1]) > 80


def test_the_readmes_python_prints_what_it_shows(shell, capsys):
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", README, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == shown


def test_the_readmes_page_opens(shell):
    _, *words = shlex.split(re.search(r"^handful label.*", README, re.MULTILINE)[0])
    with server(*words, "--no-browser") as (_, address), client(address) as http:
        assert "<title>handful" in http.get("/").text


def test_the_tutorial_ends_in_a_coded_sheet_and_a_report(shell, monkeypatch):
    monkeypatch.chdir("examples")
    for step in STEP.finditer(PAGE.read_text("utf-8")):
        for line in step["commands"].splitlines():
            shell(line)
    coded = pd.read_excel("coded.xlsx")
    answers = pd.read_csv("feedback-answers.csv")[: len(coded)]
    assert coded["Ticket"].tolist() == answers["Ticket"].tolist()
    right = (coded["prediction"] == answers["label"]).groupby(coded["status"]).mean()
    assert (right["labelled"], right["predicted"] > 0.8) == (1, True)
    assert (coded["status"] == "blank").tolist() == answers["label"].isna().tolist()
    to_review = coded["Message"][coded["status"].isin(["unsure", "novel"])]
    assert set(pd.read_excel("review.xlsx")["Message"]) == set(to_review) != set()

    trained = pd.concat(map(pd.read_excel, ["todo.xlsx", "todo-2.xlsx"]))["Message"].str.lower()
    is_trained = pd.read_excel("audit.xlsx")["Message"].str.lower().isin(trained)
    found = json.loads(shell("handful evaluate model audit.xlsx --json"))
    assert (found["rows"], found["trained_rows"]) == ((~is_trained).sum(), is_trained.sum())

    report = Path("report.html").read_text("utf-8")
    assert "bugs (net)" in report
    assert re.search("“billing” rose from .* in March 2026 to .* in April 2026", report)
