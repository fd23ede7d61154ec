"""What every route takes and gives."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from fastapi import Depends, Request, Response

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
    """The address from which the browser can fetch the file once, after ``write`` has made it.

    So a failure shows its reason on the page, and is not saved as the file.
    """
    make_private_folder(project.drafts)
    make_private_folder(folder := project.drafts / str(uuid4()))
    try:
        write(folder / name)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return as_json(f"prepared/{folder.name}")
