"""Makes frozen/ with release 2210f59. Run it against that commit only, by absolute paths:

git worktree add ../release 2210f59
PYTHONPATH=$PWD/../release/src:$PWD/../release python tests/release/store/make_2210f59.py
"""

import json
import os
import shutil
from pathlib import Path

from tests.processes import client, server, wait_for
from tests.tiny import LABELS, PROMPTS, TEXTS

POOL = [f"{start}{text}" for start in ("", "today ") for text in TEXTS]
TRUTH = dict(zip(POOL, LABELS * 2, strict=True))
TRIED = ["the snow", "cake again", "we saw the dog"]


def label(page):
    def state():
        return page.get("api/state").json()

    def answer(source, choose):
        item = page.get("api/next", params={"audit": source == "audit"}).json()["next"]
        choice = choose(item["texts"][0][1])
        body = item | {"label": choice, "skip": choice is None, "source": source}
        page.post("api/answers", json=body).raise_for_status()

    def job(kind):
        page.post(f"api/jobs/{kind}").raise_for_status()
        wait_for(lambda: not state()["job"])
        assert not state()["problem"], state()["problem"]

    def right(text):
        return 4 if "bird" in text else ["animal", "food", "weather"].index(TRUTH[text]) + 1

    page.post("api/cancel")
    answer("page", lambda text: right(text) % 3 + 1)  # a mistake, for Review
    answer("page", lambda _: None)
    for _ in range(44):
        answer("page", right)
    for _ in range(8):
        answer("audit", right)
    answer("audit", lambda _: None)
    job("train")
    page.post("api/classes/2/rename", json={"name": "meal"}).raise_for_status()
    page.post("api/classes/4/merge", json={"into": 1}).raise_for_status()
    shown = {
        "audit": page.post("api/audit").json(),
        "tried": {text: page.post("api/try", json={"text": text}).json() for text in TRIED},
        "suspects": page.get("api/suspects").json(),
        "state": state() | {"model": "pool.csv.handful/model"},
    }
    job("predict")
    Path("shown.json").write_text(json.dumps(shown, indent=1) + "\n")
    Path("predictions.csv").write_bytes(page.get("api/download/predictions.csv").content)


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    (here / "frozen").mkdir()
    os.chdir(here / "frozen")
    rows = (f"{n},{text},{TRUTH[text] if n in (0, 14, 30) else ''}" for n, text in enumerate(POOL))
    Path("pool.csv").write_text("id,text,label\n" + "\n".join(rows) + "\n")
    Path("task.toml").write_text(f"prompts = {json.dumps(PROMPTS)}\n")
    # Under a name in a cache, since the release stores a folder's path.
    os.environ.update(HF_HUB_CACHE="cache", HF_HUB_OFFLINE="1")
    for name in ("masked-lm", "encoder"):
        repository, commit = Path(f"cache/models--tiny--{name}"), "0" * 40
        shutil.copytree(here.parent / "frozen/backbones" / name, repository / "snapshots" / commit)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(commit)
    settings = ["encoder=tiny/encoder", "max_length=24", "learning_rate=1e-2", "epochs=20"]
    flags = ["--labels=animal,food,weather,bird", "--task=task.toml", "--model=tiny/masked-lm"]
    flags += [f"--set={each}" for each in settings]
    with server("label", "pool.csv", *flags) as (_, address), client(address) as page:
        label(page)
    shutil.rmtree("cache")
    Path("task.toml").unlink()
    Path("pool.csv.handful/.labels.sqlite.lock").unlink()
