"""The audit's figures, the report, and what the user takes away."""

import re
import zipfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel

from handful.figures.shares import Shares
from handful.labelling import coded, figures
from handful.labelling.project import Project
from handful.labelling.routes.shared import Opened, Trained, as_download, as_json
from handful.reports import wording
from handful.reports.shares import save_shares

_MAX_NAME = 20

routes = APIRouter()


class Asked(BaseModel):
    by: str = ""
    and_by: str = ""
    weight: str = ""
    quotes: bool = False

    def shares(self, project: Project) -> Shares:
        by = [column for column in (self.by, self.and_by) if column]
        return figures.shares(project, by, self.weight, quotes=self.quotes)


@routes.get("/audit")
def audit(project: Trained) -> Response:
    return as_json(figures.evaluation(project).to_json())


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
    title, codebook = project.folder.stem, project.store.classes.codebook()
    write = partial(save_shares, asked.shares(project), title=title, codebook=codebook)
    words = re.findall(r"\w+", f"{asked.by} {asked.and_by} {asked.weight}"[:_MAX_NAME])
    name = "-".join([project.folder.stem, "report", *words, *["quotes"] * asked.quotes])
    return as_download(project, f"{name}.{kind}", write)


@routes.get("/download/labels.{kind}")
def download_labels(project: Opened, kind: Literal["xlsx", "csv"]) -> Response:
    project.store.follow_files()
    write = partial(coded.write_labels, project.store)
    return as_download(project, _name(project, f"labels.{kind}"), write)


@routes.get("/download/coded.{kind}")
def download_sheet(
    project: Trained, kind: Literal["xlsx", "csv"], cautious: bool = False
) -> Response:
    project.store.follow_files()
    name = _name(project, f"coded{'-sure-only' * cautious}.{kind}")
    return as_download(project, name, partial(coded.write_sheet, project, cautious=cautious))


@routes.get("/download/model.zip")
def download_model(project: Trained) -> Response:
    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:  # weights hardly compress
            for file in sorted(project.model.folder.rglob("*")):
                archive.write(file, file.relative_to(project.folder))

    return as_download(project, f"{project.folder.stem}-model.zip", write)


def _name(project: Project, end: str) -> str:
    return f"{project.store.pool.path.stem}-{end}"
