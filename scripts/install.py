"""Installs this checkout into .venv. `install.py dev` adds the tools.

It takes the pinned versions or, where they have no wheels, any that pyproject.toml allows.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
_RECORD = ROOT / ".venv" / "installed"


def run(*words: object) -> None:
    """In the checkout. A command that fails has said why, and ends this one too."""
    if status := subprocess.run(list(map(str, words)), cwd=ROOT).returncode:
        sys.exit(status)


def install(*extras: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"handful needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not any(PYTHON.parent.glob("pip*")):
        run(sys.executable, "-m", "venv", ".venv")
    project = f".[{','.join(extras)}]" if extras else "."
    print("Installing into .venv, which takes a few minutes the first time.", flush=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", project]
    pinned = [*pip, "--only-binary=:all:", "--constraint=constraints.txt"]
    if os.environ.get("CI"):
        run(*pinned)
    elif subprocess.run(pinned, cwd=ROOT, capture_output=True).returncode:
        print("The pinned versions cannot be installed here, so others are tried.", flush=True)
        run(*pip, "--prefer-binary")
    _RECORD.write_bytes(_wanted(extras))


def is_installed(*extras: str) -> bool:
    """Whether the last install had these extras, and today's requirements."""
    return _RECORD.exists() and _RECORD.read_bytes() == _wanted(extras)


def _wanted(extras: tuple[str, ...]) -> bytes:
    files = (ROOT / name for name in ("pyproject.toml", "constraints.txt"))
    return b"\n".join([ascii((ROOT, extras)).encode(), *map(Path.read_bytes, files)])


if __name__ == "__main__":
    install(*sys.argv[1:])
