"""The audit's figures, the report, and what the user takes away."""

import re
import shutil
import zipfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from handful.errors import HandfulError
from handful.figures.shares import Shares
from handful.labelling import coded, figures
from handful.labelling.columns import usable_columns
from handful.labelling.files import File
from handful.labelling.project import Project
from handful.labelling.routes.shared import Opened, Trained, as_download, as_json
from handful.reports import wording
from handful.reports.evaluation import class_rows
from handful.reports.shares import save_shares

_MAX_NAME = 20

routes = APIRouter()


class Asked(BaseModel):
    by: str = ""
    and_by: str = ""
    weight: str = ""
    quotes: bool = False
    title: str = ""

    def shares(self, project: Project) -> Shares:
        by = [column for column in (self.by, self.and_by) if column]
        return figures.shares(project, by, self.weight, quotes=self.quotes)


@routes.get("/audit")
def audit(project: Trained) -> Response:
    found = figures.evaluation(project)
    return as_json(found.to_json() | {"lines": list(class_rows(found))})


@routes.post("/thresholds")
def thresholds(
    project: Trained, precision: Annotated[float, Body()], save: Annotated[bool, Body()]
) -> Response:
    with project.background.idle() if save else nullcontext():
        figures.check_labels(project.store)
        found = figures.evaluation(project).with_thresholds(precision).thresholds
        assert found
        if save:
            project.model.save_thresholds(found.decision())
    return as_json({"json": found.to_json(), "lines": [*found.lines()], "promise": found.promise()})


@routes.post("/thresholds/remove")
def remove_thresholds(project: Trained) -> None:
    with project.background.idle():
        project.model.save_thresholds(project.model.saved_decision().without_thresholds())


@routes.get("/columns")
def columns(project: Opened) -> Response:
    return as_json(usable_columns(project.store))


@routes.get("/report")
def report(project: Trained, asked: Annotated[Asked, Query()]) -> Response:
    found, files = asked.shares(project), figures.reported_files(project.store)
    return as_json(
        {
            "json": found.to_json(),
            # As a list, since a browser sorts keys that are numbers.
            "groups": [[name, wording.spelled(name, found)] for name in found.groups],
            "by": found.by,
            "files": [file.id for file in files],
            "verdict": wording.verdict(found),
            "changes": wording.real_changes(found),
            "questions": wording.open_questions(found),
            "notes": wording.footnotes(found),
        }
    )


@routes.get("/download/report.{kind}")
def download_report(
    project: Trained, kind: Literal["html", "xlsx"], asked: Annotated[Asked, Query()]
) -> Response:
    title, codebook = asked.title or project.folder.stem, project.store.classes.codebook()
    write = partial(save_shares, asked.shares(project), title=title, codebook=codebook)
    words = re.findall(r"\w+", f"{asked.by} {asked.and_by} {asked.weight}"[:_MAX_NAME])
    name = "-".join([project.folder.stem, "report", *words, *["quotes"] * asked.quotes])
    return as_download(project, f"{name}.{kind}", write)


@routes.get("/download/labels.{kind}")
def download_labels(project: Opened, kind: Literal["xlsx", "csv"], file: int = 0) -> Response:
    own = _file(project, file)
    write = partial(coded.write_labels, project.store, own)
    return as_download(project, _name(own, f"labels.{kind}"), write)


@routes.get("/download/coded.{kind}")
def download_sheet(
    project: Trained, kind: Literal["xlsx", "csv"], file: int = 0, cautious: bool = False
) -> Response:
    own = _file(project, file)
    write = partial(coded.write_coded, project, own, cautious=cautious)
    return as_download(project, _name(own, f"coded{'-sure-only' * cautious}.{kind}"), write)


@routes.get("/download/model.zip")
def download_model(project: Trained) -> Response:
    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:  # weights hardly compress
            for file in sorted(project.model.folder.rglob("*")):
                archive.write(file, file.relative_to(project.folder))

    return as_download(project, f"{project.folder.stem}-model.zip", write)


@routes.get("/prepared/{number}")
def prepared(project: Opened, number: UUID) -> Response:
    folder = project.drafts / str(number)
    if (path := next(folder.glob("*"), None)) is None:
        raise HandfulError("That download is over. Ask for it again.")
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))


def _file(project: Project, number: int) -> File:
    """The file with that number, read again if it has changed. 0 is the one being worked on."""
    project.store.follow_files()
    return project.store.files[number or project.store.files.current.id]


def _name(file: File, end: str) -> str:
    return f"{Path(file.name.replace('/', '-')).stem}-{end}"
