"""The codebook: its labels, the texts that match a definition, and the themes that draft it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, Field

from handful.errors import HandfulError
from handful.labelling.routes.files import upload_of
from handful.labelling.routes.shared import Opened, TheDesk, as_download, as_json
from handful.model.predictor import NO_NOVELTY
from handful.tables.cells import as_text
from handful.tables.codebook import read_task, write_codebook

_N_MATCHES = 12
_MAX_DEFINITION = 2000

routes = APIRouter()


class Changes(BaseModel):
    name: str | None = None
    description: str | None = Field(None, max_length=_MAX_DEFINITION)
    parent: str | None = Field(None, max_length=_MAX_DEFINITION)
    code: str | None = Field(None, max_length=_MAX_DEFINITION)


@routes.post("/classes")
def add(project: Opened, name: Annotated[str, Body(embed=True)]) -> int:
    with project.store.editing() as classes:
        return classes.add(name)


@routes.post("/classes/{label}")
def edit(project: Opened, label: int, changes: Changes) -> None:
    with project.store.editing() as classes:
        classes.edit(label, **changes.model_dump(exclude_none=True))


@routes.get("/classes/{label}/texts")
def count_texts(project: Opened, label: int) -> int:
    """How many texts a merge, split or deletion would change, audited ones included."""
    return sum(label in (each.labels or ()) for each in project.store.answers.all().values())


@routes.post("/classes/{label}/merge")
def merge(project: Opened, label: int, into: Annotated[int, Body(embed=True)]) -> None:
    with project.store.editing() as classes:
        classes.merge(label, into)


@routes.post("/classes/{label}/split")
def split(project: Opened, label: int, names: Annotated[list[str], Body(embed=True)]) -> None:
    with project.store.editing() as classes:
        classes.split(label, names)


@routes.post("/classes/{label}/delete")
def delete(project: Opened, label: int) -> None:
    with project.store.editing() as classes:
        project.store.answers.drop_label(label)
        classes.delete(label)


@routes.post("/classes/{label}/matches")
def matches(
    project: Opened,
    label: int,
    definition: Annotated[str, Body(embed=True, max_length=_MAX_DEFINITION)],
) -> Response:
    store, found = project.store, project.learning.match(label, definition)
    lists = {"matches": found.keys, "missed": found.missed, "extra": found.extra}
    items = {name: list(map(store.item, keys[:_N_MATCHES])) for name, keys in lists.items()}
    n_against = len(found.missed) + len(found.extra)
    return as_json(
        items | {"n_contradicted": n_against, "is_done": found.is_done, "is_read": found.is_read}
    )


@routes.post("/uploads/{number}/codebook")
def import_codebook(desk: TheDesk, project: Opened, number: str) -> int:
    task = read_task(upload_of(desk, number).path)
    with project.store.editing() as classes:
        classes.take(list(map(as_text, task.labels)), task.codebook, revive=True)
        project.store.answers.take_kind(task)
    return len(task.labels)


@routes.get("/download/codebook.{kind}")
def download_codebook(project: Opened, kind: Literal["xlsx", "csv"]) -> Response:
    classes = project.store.classes
    labels, codebook = list(classes.names().values()), classes.codebook()
    name = f"{project.folder.stem}-codebook.{kind}"
    return as_download(project, name, lambda path: write_codebook(path, labels, codebook))


@routes.post("/learn")
def learn(project: Opened) -> None:
    project.learning.start()


@routes.get("/themes")
def themes(project: Opened, new: bool = False) -> Response:
    store, keys, novelty = project.store, project.learning.candidates(), None
    if new:
        project.background.check_model()
        if (found := project.model.predictions(keys).novelty) is None:
            raise HandfulError(NO_NOVELTY)
        novelty = found.tolist()
    names, seeds = store.classes.names(), store.database.note("seeds") or ()

    def shown(theme: dict[str, Any]) -> dict[str, Any]:
        own = theme["examples"]
        labels = (x for x, examples in seeds if x in names and not set(examples).isdisjoint(own))
        return theme | {"examples": list(map(store.item, own)), "made": next(labels, None)}

    return as_json(list(map(shown, project.learning.themes(keys, novelty))))


@routes.post("/themes")
def add_theme(
    project: Opened,
    name: Annotated[str, Body()],
    examples: list[str],
    description: Annotated[str, Body(max_length=_MAX_DEFINITION)] = "",
) -> int:
    """Make a theme a label, unless it is one. Its examples guide the live head, unlabelled."""
    database = project.store.database
    with project.store.editing() as classes:
        label = classes.named(name)
        classes.edit(label, description=classes.entries()[label].description or description)
        database.set_note("seeds", [*(database.note("seeds") or ()), [label, examples]])
    return label
