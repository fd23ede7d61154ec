"""Makes frozen-43873e1/ with that release. Run it against that commit only, by absolute paths:

git worktree add ../release 43873e1
PYTHONPATH=$PWD/../release/src:$PWD/../release python tests/release/store/make_43873e1.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from tests.processes import client, server, wait_for
from tests.tiny import LABELS, TEXTS

JANUARY = [f"{start}{text}" for start in ("", "today ", "today ") for text in TEXTS]
FEBRUARY = [*(f"{text} at last" for text in TEXTS), *TEXTS[::6]]
NUMBERS = {"animal": 1, "food": 2, "weather": 3}


def truth(text):
    return LABELS[TEXTS.index(text.removeprefix("today ").removesuffix(" at last"))]


def answer(page, n, *, audit=False, skip=False, offset=0):
    for _ in range(n):
        item = page.get("api/next", params={"audit": audit}).json()["next"]
        labels = None if skip else [(NUMBERS[truth(item["texts"][0][1])] + offset - 1) % 3 + 1]
        body = item | {"labels": labels, "skip": skip, "audit": audit}
        page.post("api/answers", json=body).raise_for_status()


def work(page, job):
    page.post(f"api/jobs/{job}").raise_for_status()
    wait_for(lambda: not page.get("api/state").json()["job"])


def record(page, month):
    work(page, "predict")
    shown = {
        "audit": page.post("api/audit").json(),
        "doubts": page.get("api/doubts").json()["items"],
        "skipped": page.get("api/answered").json()["items"],
        "shares": page.get("api/shares").json()["cells"],
        "state": page.get("api/state").json() | {"model": "january.csv.handful/model"},
    }
    Path(f"{month}-shown.json").write_text(json.dumps(shown, indent=1) + "\n")
    Path(f"{month}-coded.csv").write_bytes(page.get("api/download/predictions.csv").content)


def make(encoder):
    known = (0, 14, 30)
    rows = (f"{n},{text},{truth(text) if n in known else ''}" for n, text in enumerate(JANUARY))
    Path("january.csv").write_text("id,text,label\n" + "\n".join(rows) + "\n")
    Path("february.csv").write_text("text\n" + "\n".join(FEBRUARY) + "\n")
    os.environ.update(HF_HUB_CACHE="cache", HF_HUB_OFFLINE="1", HANDFUL_CACHE="cache/features")
    repository, commit = Path("cache/models--tiny--encoder"), "0" * 40
    shutil.copytree(encoder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    flags = ["--labels=animal,food,weather", "--recipe=fast", "--set=encoder=tiny/encoder"]

    with server("label", "january.csv", *flags) as (_, address), client(address) as page:
        key = page.get("api/search", params={"query": "snow"}).json()["items"][0]["key"]
        page.post("api/themes", json={"name": "weather", "examples": [key]}).raise_for_status()
        answer(page, 1, offset=1)  # a mistake, for Review
        answer(page, 2, skip=True)
        answer(page, 30)
        answer(page, 6, audit=True)
        answer(page, 2, audit=True, skip=True)
        answer(page, 6, audit=True)
        work(page, "train")
        page.post("api/classes", json={"renamed": {2: "meal"}, "added": []}).raise_for_status()
    flags += ["--project=january.csv.handful"]
    with server("label", "february.csv", *flags) as (_, address), client(address) as page:
        answer(page, 3)
        answer(page, 8, audit=True)
        record(page, "february")
    with server("label", "january.csv", *flags[:-1]) as (_, address), client(address) as page:
        record(page, "january")
    shutil.rmtree("cache")
    Path("january.csv.handful/.labels.sqlite.lock").unlink()
    shutil.rmtree("january.csv.handful/.downloads")


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    # The release stores February's whole path, which is gone once the project has been moved.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make(here.parent / "frozen/backbones/encoder")
        shutil.copytree(".", here / "frozen-43873e1")
