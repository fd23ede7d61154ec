"""What every route takes and gives."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from handful._util.outputs import make_private_folder
from handful.errors import HandfulError
from handful.labelling.desk import Desk
from handful.labelling.project import Project


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


async def _opened(desk: TheDesk) -> Project:
    if desk.project is None:
        raise HandfulError("No project is open. Drop a file, or choose a project.")
    return desk.project


Opened = Annotated[Project, Depends(_opened)]


def _trained(project: Opened) -> Project:
    project.background.check_model()
    return project


Trained = Annotated[Project, Depends(_trained)]


def as_json(content: object, status: int = 200) -> Response:
    """Escaped, since a text may hold half of a surrogate pair."""
    return Response(json.dumps(content), status, media_type="application/json")


def as_download(project: Project, name: str, write: Callable[[Path], object]) -> Response:
    """``write`` gets a path in the project's private folder, which is deleted once it is sent."""
    make_private_folder(project.drafts)
    path = Path(tempfile.mkdtemp(dir=project.drafts)) / name
    try:
        write(path)
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(shutil.rmtree, path.parent))
