"""Shorthand for the page's API."""

import csv
import io
from contextlib import closing, contextmanager
from pathlib import Path

from fastapi.testclient import TestClient

from handful.labelling.desk import Desk
from handful.labelling.model_work import Choices
from handful.labelling.pool import key_of
from handful.labelling.project import folder_for
from handful.labelling.server import create_app
from handful.labelling.suggestions import Suggestions
from handful.serving.guard import Access
from handful.tables import ReadOptions, read_task
from tests.processes import wait_for
from tests.tiny import SUBJECTS

FOLDER = Path("pool.csv.handful")
STORE = FOLDER / "labels.sqlite"
LABELS = ("animal", "food", "weather")


@contextmanager
def opened(pool="pool.csv", labels=LABELS, token=None, other=None, encoder=None, **options):
    """A client of the page's API, in this process. Without `pool`, it has the start screen.

    It trains `fast` on `encoder`, and without one has no model to load.
    """
    task = read_task({"labels": labels} if isinstance(labels, list | tuple) else labels)
    task = task.with_multi_label(options.get("multi_label"))
    recipe, model = ("fast", None) if encoder else ("default", "./gone/model")
    choices = Choices(task, recipe, model, {"encoder": str(encoder)}, "cpu", 0)
    with closing(Desk(choices, lists_projects=pool is None)) as desk:
        if pool:
            desk.open(folder_for(Path(pool), other), Path(pool), ReadOptions(**options))
        token = token or desk.token()
        app, headers = (
            create_app(desk, Access("127.0.0.1", token)),
            {"Authorization": f"Bearer {token}"},
        )
        yield TestClient(app, "http://localhost/api", headers=headers)


def truth(text):
    return next(label for label, subjects in SUBJECTS.items() if set(subjects) & set(text.split()))


def number_of(text):
    return LABELS.index(truth(text)) + 1


def write_pool(*lines, name="pool.csv"):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def answer(page, text, label=None, revision=0, **more):
    """`label` is a class's number, or a list of them."""
    labels = [label] if isinstance(label, int) else label
    body = {"key": key_of({"text": text}), "revision": revision, "labels": labels, **more}
    return page.post("answers", json=body)


def answer_next(page, n, *, label=1, **asking):
    """Answers up to `n` texts as they are asked, and returns them.

    `label` is a class's number, None to skip, or a function from the text to one of those.
    """
    asked, item = [], page.get("next", params=asking).json()["next"]
    while item and len(asked) < n:
        asked.append(text := item["texts"][0][1])
        own = label(text) if callable(label) else label
        saved = answer(page, text, own, item["revision"], skip=own is None, asking=asking)
        item = saved.raise_for_status().json()["next"]
    return asked


def audit(page, n, label=1):
    return answer_next(page, n, label=label, queue="audit")


def add(page, name):
    return page.post("classes", json={"name": name})


def edit(page, label, **changes):
    return page.post(f"classes/{label}", json=changes)


def upload(page, path, name=None):
    response = page.post("uploads", params={"name": name or path}, content=Path(path).read_bytes())
    return f"uploads/{response.raise_for_status().json()}"


def work(page, job):
    """A training goes on to predict."""
    page.post(f"jobs/{job}").raise_for_status()
    wait_for(lambda: not state(page)["job"])
    assert not state(page)["unpredicted"], state(page)["notice"]


def state(page):
    return page.get("state").raise_for_status().json()


def tally(page):
    return state(page)["tally"]


def counts(page):
    return {each["name"]: each["count"] for each in tally(page)["classes"]}


def fetch(page, name, **parameters):
    response = page.get(f"download/{name}", params=parameters or None)
    assert response.is_success, response.text
    return page.get(response.json())


def table(page, name="labels", **parameters):
    content = fetch(page, f"{name}.csv", **parameters).content
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def items(page, **filters):
    response = page.get("texts", params={"limit": 10_000} | filters)
    assert response.is_success, response.text
    return response.json()["items"]


def listed(page, **filters):
    return [item["texts"][0][1] for item in items(page, **filters)]


def suggest(page, **suggestions):
    """Stands in for the live head."""
    page.app.state.desk.project.queues.suggestions = Suggestions(**suggestions)


def keys_of(texts):
    return [key_of({"text": text}) for text in texts]
