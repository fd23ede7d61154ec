"""From unlabelled messages to predictions. It writes to .venv/ and demo/ in the checkout."""

import shlex
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from install import PYTHON, ROOT, install, run

CODEBOOK = "--task examples/codebook.csv"
COMMANDS = (
    f"handful select examples/messages.csv {CODEBOOK} -n 32 -o demo/todo.csv",
    "python examples/fill_in.py demo/todo.csv",
    f"handful train demo/todo.csv {CODEBOOK} --recipe fast -o demo/model --force",
    "handful evaluate demo/model examples/test.csv",
    "handful predict demo/model examples/messages.csv -o demo/predictions.csv --force",
)

if __name__ == "__main__":
    install()
    (ROOT / "demo/todo.csv").unlink(missing_ok=True)  # handful never replaces a labelled sheet
    for command in COMMANDS:
        print(f"\n$ {command}", flush=True)
        program, *words = shlex.split(command)
        run(PYTHON, *([] if program == "python" else ["-m", program]), *words)
    print("", *(ROOT / "demo/predictions.csv").read_text("utf-8-sig").splitlines()[:6], sep="\n")
