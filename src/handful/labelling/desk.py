"""What one server has open: at most one project, and the list that the start screen offers."""

import hashlib
import json
import os
import secrets
import shutil
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from handful._util.outputs import make_private_folder, staged
from handful.errors import HandfulError
from handful.labelling.files import SUFFIX
from handful.labelling.model_work import Choices
from handful.labelling.project import STORE, Project, is_project, open_project
from handful.labelling.uploads import Upload, unused_path
from handful.tables import ReadOptions

_MAX_RECENT = 30


def projects_folder() -> Path:
    """Where projects from the start screen are kept, with the list of recent ones."""
    return Path(os.environ.get("HANDFUL_PROJECTS") or user_data_path("handful") / "projects")


class Desk:
    """A server's open project. Without ``lists_projects``, the server tells of no other."""

    def __init__(self, choices: Choices, *, lists_projects: bool) -> None:
        self.choices, self.lists_projects = choices, lists_projects
        self.project: Project | None = None
        self.opening = secrets.token_hex(8)
        """Changes with the project, so that a tab that shows another one can be told to reload."""
        self.upload: Upload | None = None
        self._home = projects_folder().resolve()
        self._open = ExitStack()
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            self._drop_upload()
            self.project = None
            self._open.close()

    def token(self) -> str:
        """The project's or the start screen's own, which outlives a restart."""
        if self.project and not self.lists_projects:
            return self.project.token
        if not (file := self.private_folder() / "token").exists():
            _write_private(file, secrets.token_urlsafe(24))
        return file.read_text()

    def private_folder(self) -> Path:
        if self.project and not self.lists_projects:
            return self.project.folder
        try:
            make_private_folder(self._home)
        except OSError as error:
            raise HandfulError(
                f"Cannot keep projects in {self._home}: {error.strerror}. Set HANDFUL_PROJECTS to "
                "a folder that you can write to."
            ) from error
        return self._home

    def open(
        self, folder: Path, path: Path | None = None, options: ReadOptions | None = None
    ) -> None:
        """The project that was open stays so if this one cannot be opened."""
        with self._lock:
            if self.project and self.project.folder == folder:
                return
            if self.project and self.project.background.is_training:
                raise HandfulError("The open project is training. Wait for that, or cancel it.")
            stack = ExitStack()
            self.project = stack.enter_context(open_project(folder, self.choices, path, options))
            self.opening = secrets.token_hex(8)
            stack, self._open = self._open, stack
            stack.close()
            with suppress(OSError, HandfulError):  # labelling does not depend on the list
                make_private_folder(self._home)
                folders = list(dict.fromkeys([folder, *self._recent()]))[:_MAX_RECENT]
                _write_private(self._home / "recent.json", json.dumps(list(map(str, folders))))

    def recent(self) -> list[dict[str, Any]]:
        return [
            {
                "id": number,
                "name": folder.stem,
                "folder": str(folder),
                "changed": max(x.stat().st_mtime for x in folder.glob(STORE.replace(".", "*."))),
            }
            for number, folder in self._listed().items()
        ]

    def open_recent(self, number: str) -> None:
        if (folder := self._listed().get(number)) is None:
            raise HandfulError("That project has been moved or deleted. Reload the page.")
        self.open(folder)

    def new_upload(self, name: str) -> Upload:
        """Begin an upload, and drop any earlier one."""
        with self._lock:
            self._drop_upload()
            self.upload = Upload(self.private_folder() / ".upload", name)
            return self.upload

    def start_project(self, upload: Upload, options: ReadOptions) -> None:
        """Open a new project, which gets its own copy of the uploaded file."""
        if not self.lists_projects:
            raise HandfulError("For a new project, run `handful label` with no file.")
        with self._lock:
            upload.read(options, self.choices.task)  # a file that is refused gets no folder
            folder = unused_path(self._home / f"{upload.path.stem}{SUFFIX}")
            make_private_folder(folder)
            try:
                self.open(folder, upload.copy_into(folder), options)
            except BaseException:
                shutil.rmtree(folder)
                raise
            self._drop_upload()

    def add_file(self, project: Project, upload: Upload, options: ReadOptions, old: int) -> None:
        """``old`` is the file whose place it takes, or 0."""
        files = project.store.files
        with self._lock:
            before, path = files.paths().get(old), upload.copy_into(project.folder)
            try:
                files.open(path, options, replaces=old if before else 0)
            except BaseException:
                path.unlink()
                raise
            if before and before.is_relative_to(project.folder):
                before.unlink(missing_ok=True)
            self._drop_upload()

    def _drop_upload(self) -> None:
        if self.upload:
            shutil.rmtree(self.upload.path.parent, ignore_errors=True)
        self.upload = None

    def _recent(self) -> list[Path]:
        with suppress(OSError, ValueError, TypeError):
            return list(map(Path, json.loads((self._home / "recent.json").read_bytes())))
        return []

    def _listed(self) -> dict[str, Path]:
        """The projects, each under a hash of its path, since no request may name a path."""
        folders = [*self._recent(), *sorted(self._home.glob(f"*{SUFFIX}"))] * self.lists_projects
        return {hashlib.sha256(bytes(x)).hexdigest()[:16]: x for x in folders if is_project(x)}


def _write_private(file: Path, text: str) -> None:
    with staged(file) as draft:
        draft.touch(0o600)
        draft.write_text(text)
