"""Runs the tutorial on the real models, and puts what it printed and drew into docs/."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "tutorial.md"
STEP = re.compile(r"```sh\n(?P<commands>[^`]*)```\n(\n```text\n(?P<output>.*?)```\n)?", re.DOTALL)
# What the page leaves out after the first step.
_RECURRING = re.compile(
    r"^(Warning: )?[\w-]+\.xlsx(:| has no text) .*\n|^Downloading.*\n|^.*: \d+%, .* left\n", re.M
)
_MONTHS_TABLE = re.compile(r"^2026-01 .*?\n\n", re.M | re.DOTALL)


def run(command: str, folder: str) -> str:
    program, *words = shlex.split(command)
    line = [sys.executable, *([] if program == "python" else ["-m", program]), *words]
    ran = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if ran.returncode:
        sys.exit(f"{command}\n{ran.stdout.decode()}")
    return ran.stdout.decode()


def refresh(step: re.Match[str], folder: str) -> str:
    said = "".join(run(command, folder) for command in step["commands"].splitlines())
    said = said if " inspect " in step["commands"] else _RECURRING.sub("", said)
    said = _MONTHS_TABLE.sub("...\n\n", said)
    shown = "" if step["output"] is None else f"\n```text\n{said.strip()}\n```\n"
    return f"```sh\n{step['commands']}```\n{shown}"


def photograph(page: Path, picture: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 960, "height": 1050})
        tab.goto(page.as_uri())
        tab.screenshot(path=picture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        page = STEP.sub(lambda step: refresh(step, folder), PAGE.read_text("utf-8"))
        PAGE.write_text(page, "utf-8")
        photograph(Path(folder, "report.html"), PAGE.with_name("report.png"))
