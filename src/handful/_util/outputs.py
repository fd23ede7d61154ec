"""Files and folders that appear whole or not at all, written by one command at a time."""

import errno
import hashlib
import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path, PurePath
from typing import TypeAlias, TypeVar

from filelock import FileLock, Timeout

from handful.errors import HandfulError, note

STANDARD_STREAM = "-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PAUSES = (0.05, 0.1, 0.25, 0.5, 1, 2, 4)  # seconds between attempts
_MAX_NAME_BYTES = 128  # leaves room for a prefix and a suffix on any file system

_Result = TypeVar("_Result")
Names: TypeAlias = Iterable[str | Path | None]
"""What a command was given. Those that name nothing on this machine are passed over."""

_inputs: ContextVar[Iterable[tuple[int, int]]] = ContextVar("inputs", default=())
"""The modes and groups of what the running command reads."""
_claimed: ContextVar[tuple[Path, ...]] = ContextVar("claimed", default=())


def beside(target: Path, purpose: str) -> Path:
    """A hidden path next to ``target``, and so on the same disk."""
    target = _real(target)
    name = os.fsencode(target.name)
    stem = target.name if len(name) <= _MAX_NAME_BYTES else hashlib.sha256(name).hexdigest()
    return target.parent / f".{stem}.{purpose}"


def is_leftover(path: PurePath) -> bool:
    """Whether ``path`` is, or lies in, a draft or a lock, which a killed command leaves behind."""
    return any(re.fullmatch(r"\..+\.(draft|lock)", part) for part in path.parts)


def make_private_folder(folder: Path) -> None:
    """Closed to other users, except on Windows, where it has the rights of the folder above.

    There, mode 700 sets an access list that files keep when they are moved out, so that no
    colleague on a shared drive could open them.
    """
    folder.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True, exist_ok=True)


@contextmanager
def claim(
    target: Path, *, force: bool, folder: bool = False, inputs: Names = (), also_read: Names = ()
) -> Iterator[None]:
    """Reserve ``target`` for the length of a command, before its work starts.

    It may not overlap anything that the command reads. What is ``staged`` meanwhile is no more
    open than ``inputs``; ``also_read`` is for task files and pretrained models, which tell nothing
    of that. Within a claim on ``target``, a second one does nothing.
    """
    if _real(target) in _claimed.get():
        yield
        return
    lock_path, sources = beside(target, "lock"), _existing(inputs)
    lock = FileLock(lock_path)
    try:
        _check_apart(target, sources + _existing(also_read))
        lock_path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise HandfulError(
            f"Another handful command is writing {target}. Wait for it, or choose another output."
        ) from None
    except OSError as error:
        raise write_error(target, error) from error
    token = _inputs.set({_access(path) for each in sources for path in _with_contents(each)})
    claimed = _claimed.set((*_claimed.get(), _real(target)))
    try:
        _check_target(target, force=force, folder=folder)
        yield
    finally:
        _inputs.reset(token)
        _claimed.reset(claimed)
        # Windows cannot remove a held lock; elsewhere, removing it first avoids a race.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


def claim_output(
    output: str | Path | None, *, force: bool, inputs: Names, also_read: Names = ()
) -> AbstractContextManager[None]:
    """``claim`` a file, unless the output is standard output or is not wanted."""
    if output is None or output == STANDARD_STREAM:
        return nullcontext()
    return claim(Path(output), force=force, inputs=inputs, also_read=also_read)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError at a loop of links


def _with_contents(path: Path) -> list[Path]:
    return [*filter(Path.exists, path.rglob("*")), path]


def _access(path: Path) -> tuple[int, int]:
    status = path.stat()
    return stat.S_IMODE(status.st_mode), status.st_gid


def _existing(names: Names) -> list[Path]:
    paths = (Path("/dev/stdin" if name == STANDARD_STREAM else name) for name in names if name)
    return [path for path in paths if path.is_file() or path.is_dir()]


def _check_apart(target: Path, sources: Sequence[Path]) -> None:
    with suppress(FileNotFoundError):
        target.stat()  # fails at a loop of links, or a name that is too long
    for source in sources:
        if _is_within(target, source) or _is_within(source, target):
            raise HandfulError(
                f"Writing {target} would change {source}, which is an input. Choose another output."
            )


def _is_within(path: Path, other: Path) -> bool:
    """Whether ``path`` is or lies in ``other``, even through a link or in another case."""
    # A link counts both where it lies and where it leads.
    places = (_real(path), *_real(path).parents, _real(path.parent) if path.is_symlink() else path)
    return other.exists() and any(place.exists() and place.samefile(other) for place in places)


def _check_target(target: Path, *, force: bool, folder: bool) -> None:
    if not target.exists():
        return
    if target.is_dir() != folder or not (folder or target.is_file()):
        raise HandfulError(
            f"{target} exists and is not a {'folder' if folder else 'file'}. Choose another output."
        )
    if folder and not any(target.iterdir()):
        return
    if not force:
        raise HandfulError(
            f"{target} exists. Choose another output, or replace it with --force "
            "(force=True in Python)."
        )
    if not folder:
        try:
            target.open("ab").close()  # fails while Excel has the file open
        except OSError as error:
            raise write_error(target, error) from error


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or a folder to, and move it to ``target`` on success."""
    hidden, real = beside(target, "draft"), _real(target)
    draft, is_finished = hidden / real.name, False
    try:
        _remove(hidden)
        make_private_folder(hidden)
        yield draft
        is_finished = True
        _flush(draft)
        _set_modes(draft, real)
        move_into_place(draft, real)
    except OSError as error:
        if is_finished and error.errno not in (*NO_ROOM, errno.EIO) and draft.exists():
            raise HandfulError(
                f"Cannot write {target}: {error.strerror or error}. Another program, such as "
                f"Excel or a virus scanner, may have it open. The finished output is {draft}: "
                "move it from there."
            ) from error
        _remove(hidden)
        if isinstance(error, BrokenPipeError):
            raise
        raise write_error(target, error) from error
    except BaseException:
        _remove(hidden)
        raise
    _remove(hidden)


def _set_modes(draft: Path, target: Path) -> None:
    """Give ``draft`` the rights of what it replaces, less those of anyone shut out of an input."""
    sources, closed = list(_inputs.get()), 0
    if target.exists():
        sources.append(_access(target))
        with suppress(OSError, AttributeError):  # not our group, or Windows
            os.chown(draft, -1, target.stat().st_gid)
    for mode, group in sources:
        if not mode & stat.S_IROTH:
            is_shared = mode & stat.S_IRGRP and group == draft.stat().st_gid
            closed |= stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG
    for path in _with_contents(draft):
        before = target / path.relative_to(draft)
        mode = _access(before if before.exists() else path)[0] & ~closed
        if mode != _access(path)[0]:  # some file systems refuse any chmod
            path.chmod(mode)


@contextmanager
def work_folder(target: Path) -> Iterator[Path]:
    """A folder for work towards ``target``. What is in it outlives a failure, not a success.

    One that lies in another work folder lasts as long as that does.
    """
    folder = beside(target, "work")
    make_private_folder(folder)
    if re.fullmatch(r"\..+\.work", folder.parent.name):
        yield folder
        return
    try:
        yield folder
    except BaseException:
        if any(path.is_file() for path in folder.rglob("*")):
            note(f"Finished work is kept in {folder}. Repeat the command to go on from there.")
        else:
            _remove(folder)
        raise
    _remove(folder)


def keep_only(job: Path) -> None:
    """Make a job's folder within a work folder, and drop the stale work of other jobs."""
    job.mkdir(exist_ok=True)
    for other in job.parent.iterdir():
        if other != job:
            note("The data or settings have changed, so the earlier work is not reused.")
            _remove(other)


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, _with_contents(path)):
        with _patiently(partial(file.open, "ab")) as handle:
            os.fsync(handle.fileno())


def move_into_place(draft: Path, target: Path) -> None:
    if not target.is_dir():
        _patiently(lambda: draft.replace(target))
        return
    # No system call replaces a folder, so the old one steps aside until the new one is in place.
    old = beside(target, "old")
    _remove(old)
    _patiently(lambda: target.rename(old))
    try:
        _patiently(lambda: draft.rename(target))
    except BaseException:
        _patiently(lambda: old.rename(target))
        raise
    _remove(old)


def _patiently(step: Callable[[], _Result]) -> _Result:
    """A virus scanner or an indexer holds a new file for a moment, and nothing can move it."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return step()
        time.sleep(pause)
    return step()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def write_error(target: Path | str, error: OSError) -> HandfulError:
    if error.errno in NO_ROOM:
        fix = (
            f"Free some space there or in the temporary folder {tempfile.gettempdir()} (TMPDIR "
            "chooses another), and repeat the command."
        )
    elif isinstance(error, PermissionError):
        fix = "Close it if another program such as Excel has it open, or choose another output."
    else:
        fix = "Choose another output."
    return HandfulError(f"Cannot write {target}: {error.strerror or error}. {fix}")
