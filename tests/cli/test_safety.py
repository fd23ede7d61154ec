"""What a command may not overwrite, expose or leave behind."""

import gzip
import os
import shlex
import shutil
import signal
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.processes import wait_for
from tests.release.observing import FROZEN

posix = pytest.mark.skipif(os.name == "nt", reason="needs modes, links, signals or names of POSIX")
EXPORT = FROZEN / "models" / "export"  # starts without torch
SELECT = "select pool.csv --labels a,b --strategy random -n 4"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture
def model(run, model_folder):
    """A copy at ./model, among files that anybody may read."""
    before = os.umask(0o022)
    shutil.copytree(model_folder, "model")
    for path in Path().rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
    yield
    os.umask(before)


@pytest.mark.slow
@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize(
    "command",
    [
        f"{SELECT} --labelled labelled.csv -o labelled.csv",
        f"{SELECT} --labelled labelled.csv -o soft.csv",
        f"{SELECT} --labelled labelled.csv -o hard.csv",
        f"{SELECT} --task task.toml -o task.toml --output-format csv",
        "select pool.csv --model model -n 4 -o model/todo.csv",
        "predict model pool.csv -o model/config.json",
        "predict model pool.csv -o alias/new/out.csv",
        "evaluate model labelled.csv --report model/report.html",
        "train labelled.csv --model model -o model",
        "export model --pool pool.csv -o model",
        "export model --pool pool.csv -o model/small",
    ],
)
def test_no_output_is_an_input_or_lies_in_one(run, model, command, force):
    Path("hard.csv").hardlink_to("labelled.csv")
    if "soft.csv" in command or "alias" in command:
        if os.name == "nt":
            pytest.skip("needs the right to make links")
        Path("soft.csv").symlink_to("labelled.csv")
        Path("alias").symlink_to("model")
    before = contents()
    message = run(*f"{command} {force}".split(), status=2).err
    assert "is an input" in message
    assert "--force" not in message
    assert contents() == before


@posix
@pytest.mark.parametrize(
    ("pool", "old", "new"),
    [
        (0o644, None, 0o644),
        (0o600, None, 0o600),
        (0o640, None, 0o640),
        (0o644, 0o600, 0o600),
        (0o644, 0o664, 0o664),
        (0o600, 0o644, 0o600),
    ],
)
@pytest.mark.parametrize("command", [SELECT, "predict model pool.csv"])
def test_a_file_is_no_more_open_than_its_input_or_its_forerunner(
    run, model, command, pool, old, new
):
    Path("pool.csv").chmod(pool)
    if old:
        Path("out.csv").touch()
        Path("out.csv").chmod(old)
    run(*command.split(), "-o", "out.csv", "--force")
    assert mode("out.csv") == new


@posix
def test_nor_is_a_model_or_a_report(run, train, model):
    Path("model").chmod(0o700)
    train("labelled.csv", "-o", "model", "--force")
    train("labelled.csv", "-o", "open")
    Path("labelled.csv").chmod(0o600)
    train("labelled.csv", "-o", "private")
    run("evaluate", "open", "labelled.csv", "--report", "report.html")
    assert list(map(mode, ["model", "open", "private"])) == [0o700, 0o755, 0o700]
    assert {mode(path) for path in [*Path("private").glob("*.*"), "report.html"]} == {0o600}


@posix
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_copy_of_the_texts(run, name):
    end = getattr(signal, name)
    texts = "".join(f"secret {row} {'the fog ' * 8}\n" for row in range(50_000))
    Path("many.csv.gz").write_bytes(gzip.compress(f"text\n{texts}".encode(), 1))
    (scratch := Path("scratch").resolve()).mkdir()
    before = set(Path().iterdir())
    line = [sys.executable, "-m", "handful", "predict", EXPORT, "many.csv.gz", "-o", "out.xlsx"]
    heeding = partial(signal.signal, end, signal.SIG_DFL)  # even if the tests run under nohup
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(line, env=env, preexec_fn=heeding) as process:
        wait_for(lambda: len(b"".join(map(Path.read_bytes, Path().glob(".*/*/pred*")))) > 30_000)
        process.send_signal(end)
    assert process.returncode == 128 + end
    assert list(scratch.iterdir()) == []
    assert set(Path().iterdir()) - before == {Path(".out.xlsx.work")}  # numbers, to go on from
    assert mode(".out.xlsx.work") == 0o700


@posix
def test_a_long_name_is_written_and_an_impossible_one_refused(run):
    run(*SELECT.split(), "-o", "é" * 122 + "x.csv")
    assert Path("é" * 122 + "x.csv").exists()
    Path("loop.csv").symlink_to("loop.csv")
    assert "symbolic links" in run(*SELECT.split(), "-o", "loop.csv", status=2).err
    assert "symbolic links" in run(*SELECT.split(), "-o", "loop.csv/out.csv", status=2).err
    assert "too long" in run(*SELECT.split(), "-o", "x" * 300 + ".csv", status=2).err
    assert "too long" in run("train", "labelled.csv", "-o", "x" * 300, status=2).err
    assert not list(Path().glob(".*"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
@pytest.mark.slow
def test_a_full_standard_output_gets_one_message(run):
    line = [sys.executable, "-m", "handful", "predict", EXPORT, "pool.csv"]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot write the output: No space")


@posix
@pytest.mark.slow
@pytest.mark.parametrize("output", ["out.xlsx", "out.parquet"])
def test_a_write_without_room_gets_one_message_and_leaves_no_text(run, output):
    import resource

    Path("many.csv").write_text(
        "text\n" + "".join(f"secret {row} {'fog ' * 40}\n" for row in range(1000))
    )
    (scratch := Path("scratch").resolve()).mkdir()
    result = subprocess.run(
        [sys.executable, "-m", "handful", "predict", EXPORT, "many.csv", "-o", output],
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "TMPDIR" in result.stderr.splitlines()[-1]
    holders = [path for path, data in contents().items() if data and b"secret" in data]
    assert holders == [Path("many.csv")]


def test_the_next_command_can_be_pasted(run, train):
    note = run(*SELECT.split(), "-o", "to do.csv").err
    assert shlex.split(note.splitlines()[-1])[:3] == ["handful", "train", "to do.csv"]
    shown = train("labelled.csv", "-o", "Ann's model").out
    assert shlex.split(shown.partition("Next: ")[2])[:3] == ["handful", "predict", "Ann's model"]


def test_a_draft_that_a_killed_command_left_does_not_block_training(train, model):
    Path("model/.handful.json.draft").mkdir()
    Path("model/.handful.json.draft/handful.json").write_text("{")
    train("labelled.csv", "-o", "model", "--force")
    assert not list(Path("model").glob(".*"))


def test_terminal_escapes_stay_text(run, train):
    table = Path("labelled.csv")
    name = "test.csv" if os.name == "nt" else "test\x1b[2J.csv"
    Path(name).write_text(table.read_text().replace("food", "food\x1b]0;x\x07\x9b"), "utf-8")
    results = [
        train(name, "-o", "model", runs=4),
        run("evaluate", "model", name, "--report", "report.html"),
        run("words", "model"),
    ]
    pages = [Path(each).read_text("utf-8") for each in ("report.html", "model/README.md")]
    for text in [*pages, *(each.out + each.err for each in results)]:
        assert "x1b" in text
        assert set(text).isdisjoint("\x1b\x07\x9b")


def test_a_table_keeps_its_escapes_except_in_a_terminal(run, monkeypatch):
    Path("in.csv").write_text("text\nthe \x1b[2J fog\n")
    assert "the \x1b[2J fog" in run("predict", EXPORT, "in.csv").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert r"the \x1b[2J fog" in run("predict", EXPORT, "in.csv").out


def test_no_dependency_reports_on_its_use():
    code = """
import os, handful
from huggingface_hub import constants
print(os.environ["ORT_DISABLE_TELEMETRY"], constants.HF_HUB_DISABLE_TELEMETRY)
"""
    plain = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], env=plain).split() == [
        b"1",
        b"True",
    ]
