"""Texts to answer, one at a time or in the table, and the answers to them."""

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel

from handful.labelling import coders
from handful.labelling.answers import Answer, Conflict, State
from handful.labelling.queues import Queue
from handful.labelling.routes.shared import Opened, as_json
from handful.labelling.routes.state import tally
from handful.labelling.text_table import Filters, group_names, listed

routes = APIRouter()


class Asking(BaseModel):
    queue: Queue = "label"
    label: int | None = None
    """The class whose likely examples are wanted."""
    coder: str = ""


class NewAnswer(BaseModel):
    key: str
    revision: int
    labels: set[int] | None = None
    """None, without ``skip``, makes the text open again."""
    skip: bool = False
    source: Literal["page", "review"] = "page"
    asking: Asking | None = None
    """Where it was asked, if not in a list. The response then has the next text from there."""


@routes.get("/next")
def next_item(project: Opened, asking: Annotated[Asking, Query()]) -> Response:
    item = project.queues.next(asking.queue, asking.label, _coder(asking))
    return as_json({"next": item})


@routes.post("/answers")
def save(project: Opened, new: NewAnswer) -> Response:
    store, queues, asking = project.store, project.queues, new.asking
    labels = None if new.labels is None else tuple(sorted(new.labels))
    state: State = "labelled" if labels is not None else "skipped" if new.skip else "open"
    is_audit, coder = asking is not None and asking.queue == "audit", _coder(asking)
    with store.database.lock:
        old = store.answers[new.key]
        # An audited text belongs to the file that drew it, wherever it is corrected.
        file = old.file if old.use == "audit" and not is_audit else store.files.current.id
        is_audit = is_audit and (old.labels is None or old.use == "audit")
        answer = Answer(
            labels, state, new.source, new.revision, "audit" if is_audit else None, file
        )
        try:
            before = store.answers.save(new.key, store.record(new.key), answer, coder)
        except Conflict:
            item = queues.item(new.key, coder)
            return as_json({"error": "This text has been changed.", "item": item}, 409)
        store.changed.set()
        following = asking and queues.next(asking.queue, asking.label, coder, after=new.key)
        item = queues.item(new.key, coder)
        return as_json(
            {"item": item, "before": asdict(before), "next": following, "tally": tally(project)}
        )


@routes.post("/refusals")
def refuse(
    project: Opened,
    key: Annotated[str, Body()],
    label: Annotated[int, Body()],
    is_undone: Annotated[bool, Body()] = False,
) -> None:
    project.store.answers.refuse(key, label, is_undone=is_undone)
    project.store.changed.set()


@routes.get("/texts")
def texts(project: Opened, filters: Annotated[Filters, Query()]) -> Response:
    return as_json(listed(project, filters))


@routes.get("/groups")
def groups(project: Opened, filters: Annotated[Filters, Query()]) -> Response:
    return as_json(group_names(project.store, filters))


@routes.get("/coders")
def agreement(project: Opened) -> Response:
    return as_json(coders.compare(project.store))


def _coder(asking: Asking | None) -> str:
    return coders.check_name(asking.coder) if asking and asking.queue == "overlap" else ""
