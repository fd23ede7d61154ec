"""The table of all texts: which of them pass its filters, and what it shows of each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, Literal

from pydantic import BaseModel

from handful.errors import HandfulError
from handful.figures.groups import JOINT
from handful.labelling import coded, coders
from handful.labelling.answers import Labels
from handful.labelling.columns import groups_of
from handful.labelling.figures import reported_files
from handful.labelling.files import File
from handful.labelling.project import Project
from handful.labelling.searching import matches, terms_of
from handful.labelling.store import Store


class Filters(BaseModel):
    query: str = ""
    label: int | None = None
    """A person's or else the model's. 0 stands for "none of these"."""
    parent: str = ""
    status: Literal[
        "",
        "labelled",
        "recent",
        "open",
        "skipped",
        "likely",
        "review",
        "doubted",
        "errors",
        "disputed",
    ] = ""
    by: str = ""
    and_by: str = ""
    group: str = ""
    reported: bool = False
    """Whether to list the texts of all the report's files, and not only the present one's."""
    limit: int = 50


def listed(project: Project, filters: Filters) -> dict[str, Any]:
    store, copies = project.store, _copies(project.store, filters)
    found = _with_status(project, filters, copies)
    keys = list(found)
    if filters.group or filters.reported:
        keys = [key for key in keys if key in copies]
    if terms := terms_of(filters.query):
        keys = [key for key in keys if all(term in store.folded(key) for term in terms)]
    if (filters.label is not None or filters.parent) and filters.status != "likely":
        keys = _with_label(project, filters, keys)
    shown = keys[: filters.limit]
    items: list[dict[str, Any]] = [
        store.item(key) | {"copies": copies[key]} | found[key] for key in shown
    ]
    for item, guess in zip(items, _guesses(project, shown), strict=True):
        item |= guess
        if terms:
            item["marks"] = matches("\n".join(text for _, text in item["texts"]), filters.query)
    return {"total": len(keys), "items": items}


def group_names(store: Store, filters: Filters) -> list[str]:
    return sorted(set(_groups(store, filters)))


def _groups(store: Store, filters: Filters) -> list[str]:
    """Each row's group, named as in the report."""
    files = _files(store, filters)
    columns = (groups_of(files, by).names for by in (filters.by, filters.and_by) if by)
    return list(map(JOINT.join, zip(*columns, strict=True)))


def _files(store: Store, filters: Filters) -> list[File]:
    return reported_files(store) if filters.reported else [store.files.current]


def _copies(store: Store, filters: Filters) -> Counter[str]:
    """The texts of the chosen files and group in the files' order, each with its rows there."""
    keys = [key for file in _files(store, filters) for key in file.pool.row_keys]
    if filters.by and filters.group:
        keys = list(compress(keys, (x == filters.group for x in _groups(store, filters))))
    return Counter(filter(None, keys))


def _with_status(
    project: Project, filters: Filters, in_files: Iterable[str]
) -> dict[str, dict[str, Any]]:
    """The texts that have the filter's status, in its order, each with its extra cells.

    Answers are listed whether or not their rows are in the file.
    """
    store, answers, keys = project.store, project.store.answers, in_files
    match filters.status:
        case "doubted":
            return {key: {"suggestion": x} for key, x in store.rounds.doubts().items()}
        case "disputed":
            disputed = coders.disputes(answers)
            return {key: {"coders": list(coders.said(answers, key).items())} for key in disputed}
        case "errors":
            return {key: {"wrong": labels} for key, labels in _audit_errors(project).items()}
        case "review":
            keys = [key for key in coded.review_queue(project) if answers[key].use != "audit"]
        case "likely":
            if not filters.label:
                raise HandfulError("Choose a label, to see its likely examples.")
            keys = project.queues.likely(filters.label)
        case "recent":
            own = reversed(answers.all().items())
            keys = [key for key, each in own if each.state != "open" and each.source != "file"]
        case "labelled" | "skipped":
            keys = answers.keys_in(filters.status)[::-1]
        case "open":
            keys = [key for key in in_files if answers[key].labels is None]
    return {key: {} for key in keys}


def _with_label(project: Project, filters: Filters, keys: Sequence[str]) -> list[str]:
    entries, answers = project.store.classes.entries().items(), project.store.answers
    wanted = {filters.label} | {x for x, each in entries if filters.parent == each.parent != ""}
    guesses = (each.get("guess") for each in _guesses(project, keys))
    labels = (
        x if answers[k].labels is None else answers[k].labels
        for k, x in zip(keys, guesses, strict=True)
    )
    pairs = zip(keys, labels, strict=True)
    return [key for key, own in pairs if own is not None and not wanted.isdisjoint(own or [0])]


def _guesses(project: Project, keys: Sequence[str]) -> list[dict[str, Any]]:
    """What the model has said so far of the unlabelled texts. An audit's stay blind."""
    answers, outputs = project.store.answers, project.store.rounds.outputs
    asked = [
        k for k in keys if k in outputs and answers[k].labels is None and answers[k].use != "audit"
    ]
    if not (asked and project.background.has_model):
        return [{}] * len(keys)
    predictions = project.model.predictions(asked)
    columns = coded.coding(predictions, cautious=True).columns(predictions)
    guesses = project.model.as_classes(predictions.likeliest_labels())
    found = {
        key: {"guess": guess, "status": status, "confidence": confidence}
        for key, guess, status, confidence in zip(
            asked, guesses, columns["status"], columns["confidence"], strict=True
        )
    }
    return [found.get(key, {}) for key in keys]


def _audit_errors(project: Project) -> dict[str, Labels | None]:
    project.background.check_model()
    file, answers = project.store.files.current, project.store.answers
    if not (drawn := file.draw.drawn()).is_done:
        raise HandfulError("Finish the audit first: its errors would sway your next answers.")
    keys = [file.pool.row_keys[row] for row in drawn.rows]
    guesses = project.model.as_classes(project.model.predictions(keys).likeliest_labels())
    return {k: x for k, x in zip(keys, guesses, strict=True) if answers[k].labels not in (None, x)}
