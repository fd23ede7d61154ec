"""A command that handful suggests can be pasted into the user's shell."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import shellingham

from handful._util.wildcards import arguments
from handful.errors import command_line

WORDS = [
    *("R&D.xlsx", "a;b", "export(1).csv", "billing,feature request", "C:\\my data\\x.csv", "@a"),
    *("under $50", "$5", "Ann's $2", "Ann’s `x`", "50%", "%PATH%", 'a "b" & c', "a^b|c", "#1"),
]
SHELLS = {
    "sh": ["sh"],
    "cmd": ["cmd", "/q"],
    "pwsh": ["pwsh", "-NoProfile", "-Command", "-"],
}


def as_if_in(shell, monkeypatch, *words):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux" if shell == "sh" else "win32")
        patch.setattr(shellingham, "detect_shell", lambda: (shell, ""))
        return command_line(*words)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_passes_each_word_on(shell, monkeypatch, tmp_path):
    if not shutil.which(shell) or (shell == "sh" and sys.platform == "win32"):
        pytest.skip(f"needs {shell}")
    (tmp_path / "echo.py").write_text("import json, sys; json.dump(sys.argv[1:], open('got', 'w'))")
    # A pipe into a shell, unlike its window, has no certain encoding.
    words = [word for word in WORDS if word.isascii() or sys.platform != "win32"]
    line = as_if_in(shell, monkeypatch, "echo.py", *words).replace("handful", sys.executable, 1)
    subprocess.run(SHELLS[shell], input=f"{line}\n".encode(), cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "got").read_text()) == words


@pytest.mark.parametrize(
    ("word", "in_cmd", "in_powershell"),
    [
        ("data\\März.xlsx", "data\\März.xlsx", "data\\März.xlsx"),
        ("R&D(1).xlsx", '"R&D(1).xlsx"', '"R&D(1).xlsx"'),
        ("a,b", '"a,b"', '"a,b"'),
        ("Ann's $50", '"Ann\'s $50"', "'Ann''s $50'"),
        ("5%OS%", '"5"%"OS"%""', "'5%OS%'"),
        ("my data\\", '"my data\\\\"', '"my data\\\\"'),
    ],
)
def test_quoting_on_windows(word, in_cmd, in_powershell, monkeypatch):
    assert as_if_in("cmd", monkeypatch, word) == f"handful {in_cmd}"
    assert as_if_in("powershell", monkeypatch, word) == f"handful {in_powershell}"


def test_windows_arguments_lose_their_wildcards_and_nothing_else(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("round1.csv", "round2.csv", "round[1].csv", "Why1"):
        Path(name).touch()
    kept = ["round[1].csv", "$,$$,$$$", "100%%", "%PATH%", "Why?", "*,**", "~5"]
    monkeypatch.setattr(sys, "argv", ["handful", "round*.csv", "~/a.csv", *kept])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        *rounds, home = (words := arguments())[:4]
    assert rounds == ["round1.csv", "round2.csv", "round[1].csv"]
    assert (Path(home), words[4:]) == (Path.home() / "a.csv", kept)
