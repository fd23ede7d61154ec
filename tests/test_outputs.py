import errno
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from safetensors import SafetensorError

from handful import HandfulError
from handful._util.outputs import claim, is_leftover, staged, work_folder
from handful.backbones.weights import _as_os_error


def test_a_second_writer_is_refused_until_the_first_is_done(tmp_path):
    target = tmp_path / "out.csv"
    with claim(target, force=False), ThreadPoolExecutor() as other:
        with claim(target, force=False):  # a step of the same command
            pass
        with pytest.raises(HandfulError, match="Another handful command"):
            other.submit(claim(target, force=True).__enter__).result()
    with claim(target, force=False):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_another_program_holds_is_refused_before_the_work(tmp_path, monkeypatch):
    target = tmp_path / "out.xlsx"
    target.write_text("mine")

    def deny(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "open", deny)
    with pytest.raises(HandfulError, match="Excel"), claim(target, force=True):
        pytest.fail("the work started")


@pytest.mark.parametrize(
    ("failure", "reported"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), HandfulError)],
)
def test_a_failed_write_leaves_the_old_folder(tmp_path, failure, reported):
    target = tmp_path / "model"
    target.mkdir()
    (target / "old").touch()
    with pytest.raises(reported), staged(target) as draft:
        draft.mkdir()
        (draft / "new").touch()
        raise failure
    assert sorted(tmp_path.rglob("*")) == [target, target / "old"]


def test_work_outlives_a_failure_but_not_a_success(tmp_path):
    with pytest.raises(KeyboardInterrupt), work_folder(tmp_path / "out") as work:
        (work / "run").write_text("finished")
        raise KeyboardInterrupt
    with work_folder(tmp_path / "out") as work:
        assert (work / "run").read_text() == "finished"
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def scanner(monkeypatch):
    """Refuses to move a draft so many times, as a virus scanner does on Windows."""
    monkeypatch.setattr(time, "sleep", lambda _: None)

    def hold(times):
        refusals = iter(range(times))

        def move(source, target):
            if ".draft" in str(source) and next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied")
            return os.replace(source, target)  # noqa: PTH105

        monkeypatch.setattr(Path, "rename", move)
        monkeypatch.setattr(Path, "replace", move)

    return hold


def write_model(target, content):
    with staged(target) as draft:
        draft.mkdir()
        (draft / "weights").write_text(content)


def test_a_move_that_is_refused_at_first_is_repeated(tmp_path, scanner):
    for content in ("first", "second"):
        scanner(2)
        write_model(tmp_path / "model", content)
        assert (tmp_path / "model/weights").read_text() == content
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_finished_output_that_cannot_be_moved_is_kept_and_so_is_the_old(tmp_path, scanner):
    write_model(tmp_path / "model", "old")
    scanner(100)
    with pytest.raises(HandfulError, match="virus scanner") as refusal:
        write_model(tmp_path / "model", "new")
    kept = Path(re.search("output is (.+): move", str(refusal.value))[1])
    assert [(x / "weights").read_text() for x in (kept, tmp_path / "model")] == ["new", "old"]


def test_what_a_killed_command_leaves_is_known_for_a_leftover(tmp_path):
    target = tmp_path / "handful.json"
    with claim(target, force=True), staged(target) as draft:
        draft.touch()
        left = [path.relative_to(tmp_path) for path in tmp_path.rglob("*")]
    assert len(left) == 3 and all(map(is_leftover, left))
    assert not any(is_leftover(Path(name)) for name in ("notes.draft", "poetry.lock", ".env"))


@pytest.mark.parametrize(("platform", "mode"), [("win32", 0o777), ("linux", 0o700)])
def test_a_draft_inherits_its_folders_rights_on_windows(tmp_path, monkeypatch, platform, mode):
    modes, mkdir = [], Path.mkdir
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(Path, "mkdir", lambda path, mode, **_: (modes.append(mode), mkdir(path)))
    with work_folder(tmp_path / "out.csv"), staged(tmp_path / "out.csv") as draft:
        draft.touch()
    assert modes == [mode, mode]


def test_a_full_disk_under_safetensors_is_known_by_the_systems_own_code():
    code = 112 if sys.platform == "win32" else errno.ENOSPC  # Win32's ERROR_DISK_FULL
    with pytest.raises(OSError) as failure, _as_os_error():
        raise SafetensorError(f"Error while serializing: I/O error: full (os error {code})")
    assert failure.value.errno == errno.ENOSPC
