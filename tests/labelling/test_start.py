"""Projects that begin with a dropped file, and what a request may and may not reach."""

import os
from pathlib import Path

import openpyxl
import pytest

from handful.labelling import uploads
from handful.labelling.desk import projects_folder
from tests.labelling.helpers import answer, counts, listed, state, upload, write_pool
from tests.tiny import TEXTS


def write_workbook(name="survey.xlsx"):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title in ("January", "February"):
        sheet = book.create_sheet(title)
        sheet.append(["Exported today"])
        sheet.append(["Good", "Bad", "Topic"])
        for text in TEXTS[:8]:
            sheet.append([f"{title} liked {text}", f"{title} loathed {text}", "animal"])
    book.save(name)


def test_a_workbooks_reading_is_corrected_and_remembered(project):
    write_workbook()
    with project(None, labels=()) as page:
        assert (state(page)["project"], page.get("next").status_code) == (None, 400)
        dropped = upload(page, "survey.xlsx")
        first = page.post(f"{dropped}/preview", json={}).json()
        assert (first["sheets"][1:], "--" in first["problem"]) == (["January", "February"], False)
        assert page.post(f"{dropped}/keep", json={}).status_code == 400
        assert page.get("projects").json() == []
        reading = {"sheet": "February", "header_row": 2, "text_columns": ["Bad"]}
        shown = page.post(f"{dropped}/preview", json=reading).json()
        assert (shown["n_rows"], shown["above"][0][1][0]) == (8, "Exported today")
        page.post(f"{dropped}/keep", json=reading | {"label_column": ["Topic"]}).raise_for_status()
    Path("survey.xlsx").unlink()
    with project(None, labels=()) as page:
        (recent,) = page.get("projects").json()
        page.post(f"projects/{recent['id']}").raise_for_status()
        assert (listed(page)[0], counts(page)) == ("February loathed the cat", {"animal": 8})


def test_next_month_joins_and_a_later_export_takes_its_files_place(project):
    write_pool("text", "the bus", "the tram", name="next.csv")
    with project() as page:
        page.post(f"{upload(page, 'next.csv')}/keep", json={"joins": True}).raise_for_status()
        answer(page, "the bus", 1)
        write_pool("text", "the bus", "the tram", "the ferry", name="next.csv")
        dropped = upload(page, "next.csv")
        assert page.post(f"{dropped}/preview", json={"joins": True}).json()["holds"] == 2
        page.post(f"{dropped}/keep", json={"joins": True, "replaces": 2}).raise_for_status()
        assert [each["rows"] for each in state(page)["files"]] == [36, 3]
        assert listed(page, label=1) == ["the bus"]
    assert len(list(Path("pool.csv.handful/files").iterdir())) == 1


def test_the_token_of_one_project_leads_to_no_other(project):
    with project("labelled.csv"), project(None) as page:
        (recent,) = page.get("projects").json()
        assert "already running" in page.post(f"projects/{recent['id']}").text
    with project() as page:
        assert page.get("projects").json() == []
        assert page.post(f"projects/{recent['id']}").status_code == 400
        assert "with no file" in page.post(f"{upload(page, 'pool.csv')}/keep", json={}).text


@pytest.mark.parametrize("name", ["../../up.csv", "..\\..\\up.csv", "/up.csv", "..", "a\0" * 200])
def test_a_files_name_is_no_path(project, name):
    before = set(Path().rglob("*"))
    with project(None) as page:
        page.post(f"{upload(page, 'pool.csv', name)}/keep", json={}).raise_for_status()
    (copy,) = projects_folder().glob("*.handful/files/*")
    assert copy.read_bytes() == Path("pool.csv").read_bytes()
    assert set(Path().rglob("*")) == before
    assert list(projects_folder().parent.iterdir()) == [projects_folder()]
    if os.name == "posix":
        assert {path.stat().st_mode & 0o077 for path in projects_folder().rglob("*")} == {0}


def test_an_upload_needs_the_token_and_keeps_to_the_limit(project, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 3 * 2**20)
    with project(None) as page:
        assert page.post("uploads?name=a.csv", content=b"a" * 3 * 2**20).is_success
        refused = page.post("uploads?name=a.csv", content=b"a" * (3 * 2**20 + 1))
        assert (refused.status_code, "limit of 3 MiB" in refused.text) == (413, True)
        assert page.post("uploads?name=a.csv", content=iter([b"no length"])).status_code == 411
        del page.headers["Authorization"]
        assert page.post("uploads?name=a.csv", content=b"text").status_code == 401
    assert not list(projects_folder().rglob("*.csv"))


def test_a_tab_of_the_project_that_was_open_before_saves_nothing(project):
    with project(None) as page:
        page.post(f"{upload(page, 'pool.csv')}/keep", json={})
        old = {"handful-start": page.get("state").headers["handful-start"]}
        page.post(f"{upload(page, 'pool.csv')}/keep", json={})
        assert page.post("classes", json={"name": "late"}, headers=old).status_code == 410
        assert [each["name"] for each in page.get("projects").json()] == ["pool 2", "pool"]
