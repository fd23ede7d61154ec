"""The folder beside the pool is private, and what is in it is not lost."""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handful import HandfulError, HandfulWarning
from handful.labelling.database import Database
from tests.labelling.helpers import FOLDER, STORE, add, answer, counts, state, table

BACKUP = FOLDER / "labels.backup.sqlite"


def refusal(project):
    with pytest.raises(HandfulError) as refused, project():
        pass
    return str(refused.value)


def test_only_the_holder_of_the_token_gets_in(project):
    with project() as page:
        token = page.headers.pop("Authorization").split()[1]
        for path in ("state", "download/labels.csv", "http://localhost/"):
            assert page.get(path).status_code == 401
        front = page.get(f"http://localhost/?token={token}")
        assert "default-src 'self'" in front.headers["content-security-policy"]
        assert page.get("state").is_success
        for origin in ("http://other.example", "null"):
            assert page.post("dismiss", headers={"origin": origin}).status_code == 403
    with project("labelled.csv") as page:
        assert token not in page.headers["Authorization"]
    with project(token="secret") as page:
        assert page.get("state", headers={"Authorization": "Bearer secret"}).is_success
        assert page.get("state", headers={"Authorization": f"Bearer {token}"}).status_code == 401


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("is_released", [False, True])
def test_the_folder_and_its_files_are_private(project, request, is_released):
    if is_released:
        request.getfixturevalue("released")
    with project() as page:
        add(page, "other"), table(page)
    assert {path.stat().st_mode & 0o077 for path in [FOLDER, *FOLDER.rglob("*")]} == {0}


def test_a_store_has_one_server_and_a_known_version(project):
    with project():
        assert "already running on pool.csv" in refusal(project)
    with closing(sqlite3.connect(STORE)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade handful" in refusal(project)


def test_a_change_is_flushed_to_the_disk_itself(tmp_path):
    with closing(Database(tmp_path / "labels.sqlite")) as database:
        assert database.rows("PRAGMA fullfsync") + database.rows("PRAGMA synchronous") == [
            (1,),
            (3,),
        ]


HARMS = {
    "has been emptied": lambda: STORE.write_bytes(b""),
    "is damaged": lambda: STORE.write_bytes(STORE.read_bytes()[:5000]),
    "is missing": STORE.unlink,
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_store_is_refused_and_its_backup_restores_it(project, harm):
    with project() as page:
        answer(page, "the cat", 1)
    HARMS[harm]()
    assert re.search(f"{harm}.*{BACKUP.name}", refusal(project))
    shutil.copy(BACKUP, STORE)
    with project() as page:
        assert counts(page)["animal"] == 1


@pytest.mark.parametrize("harm", HARMS)
def test_harm_to_an_open_store_is_told_and_spares_the_backup(project, harm):
    if harm == "is missing" and os.name == "nt":
        pytest.skip("Windows cannot delete an open file")
    with project() as page:
        answer(page, "the cat", 1)
    with project() as page:
        STORE.write_bytes(b"no database" * 99) if harm == "is damaged" else HARMS[harm]()
        assert re.search(f"another program.*{BACKUP.name}", answer(page, "the dog", 1).text)
    shutil.copy(BACKUP, STORE)
    with project() as page:
        assert counts(page)["animal"] == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot replace an open file")
def test_an_older_copy_from_a_sync_client_loses_no_label(project):
    with project() as page:
        shutil.copy(STORE, "older")
        answer(page, "the cat", 1)
        Path("older").replace(STORE)
        assert "sync client" in page.get("state").text
    with pytest.warns(HandfulWarning, match="older copy"), project() as page:
        kept = re.search(r"kept in (.*\.sqlite)\. ", state(page)["notice"])[1]
    shutil.copy(kept, STORE)
    with project() as page:
        assert counts(page)["animal"] == 1


def test_a_tab_from_an_earlier_start_saves_nothing(project):
    with project() as page:
        start = page.get("state").headers["handful-start"]
    with project("labelled.csv") as page:
        page.headers["handful-start"] = start
        assert answer(page, "the cat", 2, revision=1).status_code == 410
