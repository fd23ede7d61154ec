"""A project at work: its private folder, what is stored there, and the processes for its models."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from handful._util.outputs import make_private_folder
from handful.errors import HandfulError, note
from handful.labelling.background import Background
from handful.labelling.database import Database
from handful.labelling.files import SUFFIX
from handful.labelling.learning import Learning
from handful.labelling.loaded_model import LoadedModel
from handful.labelling.model_work import Choices
from handful.labelling.pool import FileTexts
from handful.labelling.queues import Queues
from handful.labelling.store import Store
from handful.tables import ReadOptions

STORE = "labels.sqlite"


@dataclass(frozen=True)
class Project:
    folder: Path
    token: str
    """The folder's own, which outlives a restart."""
    store: Store
    queues: Queues
    background: Background
    learning: Learning
    model: LoadedModel

    @property
    def drafts(self) -> Path:
        """Where downloads are written."""
        return self.folder / ".downloads"


def folder_for(path: Path, other: Path | None = None) -> Path:
    """A file's own folder, or that of the project ``other``, which it is to join."""
    if str(path) == "-":
        raise HandfulError(
            "The labels are kept beside the pool, so it must be a file. Save it first."
        )
    own = path.resolve().with_name(path.resolve().name + SUFFIX)
    folder = earlier_folder(other) if other else own
    if folder != own and own.exists():
        note(f"The labels in {own} stay there, and are not used with --project.")
    return folder


def earlier_folder(other: Path) -> Path:
    """The project's folder, given either that or the file that it is named after."""
    folder = other.resolve()
    folder = folder.with_name(folder.name + SUFFIX) if folder.is_file() else folder
    if not is_project(folder):
        raise HandfulError(
            f"{other} holds no labels to go on with. Give --project the folder that `handful "
            f"label` made beside the earlier file, such as january.xlsx{SUFFIX}."
        )
    return folder


def is_project(folder: Path) -> bool:
    return any(folder.glob("labels*.sqlite"))


@contextmanager
def open_project(
    folder: Path, choices: Choices, path: Path | None = None, options: ReadOptions | None = None
) -> Iterator[Project]:
    """Open a project at the file ``path``, which is added if new, or else at its last file."""
    task, options = choices.task, options or ReadOptions()
    # A file that is refused gets no folder.
    pool = FileTexts(path, options, task) if path and not folder.is_dir() else None
    with ExitStack() as stack:
        stack.enter_context(_taken(folder))
        database = Database(folder / STORE)
        stack.callback(database.close)
        store = Store(folder, database, task)
        store.take_task(task)
        if path:
            store.files.open(path, options, pool)
        else:
            store.files.resume()
        database.set_note("token", token := database.note("token") or secrets.token_urlsafe(24))
        database.back_up()
        queues, background = Queues(store), Background(store, choices, folder)
        stack.callback(background.cancel)
        model = LoadedModel(store, background.model, choices.device)
        stack.callback(model.worker.stop)
        learning = Learning(store, queues, choices, lambda: bool(background.describe()))
        stack.callback(learning.stop)
        project = Project(folder, token, store, queues, background, learning, model)
        shutil.rmtree(project.drafts, ignore_errors=True)
        note(f"Labels are saved in {folder} as you go.")
        yield project


@contextmanager
def _taken(folder: Path) -> Iterator[None]:
    """The folder, for this process and this user alone."""
    lock = FileLock(folder / ".labels.sqlite.lock", mode=0o600)
    try:
        make_private_folder(folder)
        lock.acquire(blocking=False)
    except Timeout:
        raise HandfulError(
            f"`handful label` is already running on {folder.stem}. Go to the address that it "
            "printed, or stop it with Ctrl-C."
        ) from None
    except OSError as error:
        raise HandfulError(
            f"Cannot keep the labels in {folder}: {error.strerror}. Copy the pool to a folder "
            "that you can write to."
        ) from error
    try:
        for each in [folder, *folder.rglob("*")]:
            with suppress(OSError):  # some file systems have no modes
                each.chmod(each.stat().st_mode & 0o700)
        yield
    finally:
        lock.release()
