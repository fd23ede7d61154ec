"""The start screen and a project's files. Requests name these by number, and never by path."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from handful.errors import HandfulError
from handful.labelling.desk import Desk
from handful.labelling.routes.shared import Opened, TheDesk, as_json
from handful.labelling.uploads import Upload
from handful.tables import ReadOptions

routes = APIRouter()


class Reading(BaseModel):
    """What the person has corrected. The rest is found from the file."""

    sheet: str | None = None
    header_row: int | None = Field(None, ge=0, le=1000)
    text_columns: tuple[str, ...] = ()
    label_column: tuple[str, ...] | None = None
    """Empty says that there is none."""
    joins: bool = False
    """Whether it is for the open project, and not a new one."""
    replaces: int = 0

    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"joins", "replaces"}))


@routes.get("/projects")
def projects(desk: TheDesk) -> Response:
    return as_json(desk.recent())


@routes.post("/projects/{number}")
def open_project(desk: TheDesk, number: str) -> None:
    desk.open_recent(number)


@routes.post("/uploads")
async def upload(desk: TheDesk, name: str, request: Request) -> str:
    new = desk.new_upload(name)
    await new.receive(request.stream())
    return new.id


@routes.post("/uploads/{number}/preview")
def preview(desk: TheDesk, number: str, reading: Reading) -> Response:
    files = desk.project.store.files if reading.joins and desk.project else None
    return as_json(upload_of(desk, number).preview(reading.options(), desk.choices.task, files))


@routes.post("/uploads/{number}/keep")
def keep(desk: TheDesk, number: str, reading: Reading) -> None:
    if reading.joins and (project := desk.project):
        desk.add_file(project, upload_of(desk, number), reading.options(), reading.replaces)
        project.store.changed.set()
    else:
        desk.start_project(upload_of(desk, number), reading.options())


@routes.post("/files/{number}")
def choose(project: Opened, number: int) -> None:
    project.store.files.choose(number)
    project.store.changed.set()


@routes.post("/files/{number}/remove")
def remove(project: Opened, number: int) -> None:
    project.store.files.remove(number)


def upload_of(desk: Desk, number: str) -> Upload:
    if desk.upload is None or desk.upload.id != number:
        raise HandfulError("Another file has been dropped since. Drop this one again.")
    return desk.upload
