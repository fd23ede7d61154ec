"""The install in lite/: a Python that can import only what that install would bring."""

import csv
import io
import os
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import handful
from tests.processes import client, server
from tests.release.observing import FROZEN
from tests.tiny import TEXTS

pytestmark = pytest.mark.slow

ROOT, EXPORT = Path(__file__).parents[2], FROZEN / "models" / "export"
WHOLE, LITE = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "lite")
)


def installed_for(requirements):
    found = set()
    for each in map(Requirement, requirements):
        if not each.marker or each.marker.evaluate({"extra": ""}):
            found |= {canonicalize_name(each.name)}
            found |= installed_for(metadata.requires(each.name) or [])
    return found


@pytest.fixture(scope="module")
def hiding(tmp_path_factory):
    """A folder with a sitecustomize.py, which makes every other package fail to import."""
    present = {"handful", *installed_for(LITE["dependencies"])}
    owners = metadata.packages_distributions()
    absent = [name for name in owners if present.isdisjoint(map(canonicalize_name, owners[name]))]
    assert {"torch", "transformers", "scipy", "sklearn", "pyarrow"} <= set(absent)
    folder = tmp_path_factory.mktemp("lite")
    (folder / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({absent}) | sys.modules)"
    )
    return folder


@pytest.fixture(autouse=True)
def _lite(hiding, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(hiding), prepend=os.pathsep)


def python(*arguments):
    line = [sys.executable, *map(str, arguments)]
    return subprocess.run(line, input="\n".join(["text", *TEXTS]), capture_output=True, text=True)


def test_it_is_the_same_release_with_the_same_bounds():
    assert LITE["version"] == WHOLE["version"] + "+lite"
    assert all(LITE[key] == WHOLE[key] for key in ("name", "requires-python", "scripts"))
    allowed = {*WHOLE["dependencies"], *WHOLE["optional-dependencies"]["export"]}
    assert set(LITE["dependencies"]) <= allowed


def test_the_command_python_and_the_server_run_an_export(tmp_path):
    expected = handful.load(EXPORT).predict(TEXTS).tolist()
    ran = python("-m", "handful", "predict", EXPORT, "-", "--input-format=csv")
    rows = csv.DictReader(io.StringIO(ran.stdout))
    assert [row["prediction"] for row in rows] == expected, ran.stderr
    ran = python("-c", f"import handful; print(*handful.load({str(EXPORT)!r}).predict({TEXTS}))")
    assert ran.stdout.split() == expected, ran.stderr
    (labelled := tmp_path / "labelled.csv").write_text("text,label\nfog,weather\ncat,animal\n")
    with server("serve", EXPORT, "--labelled", labelled) as (_, address), client(address) as http:
        best, *_ = http.post("/predict", json={"inputs": "the fog", "explain": True}).json()
        answers = http.post("/predict", json={"inputs": [[text] for text in TEXTS]}).json()
    assert [answer[0]["label"] for answer in answers] == expected
    assert (best["because"][0], best["similar"][0]["text"]) == ("fog", "fog")


def test_a_trained_model_asks_for_the_whole_install():
    ran = python("-m", "handful", "predict", FROZEN / "models" / "fast", "-", "--input-format=csv")
    assert (ran.returncode, "Traceback" in ran.stderr) == (2, False)
    assert "pip install ." in ran.stderr
