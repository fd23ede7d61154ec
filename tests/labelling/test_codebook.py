"""Labels are defined, renamed, merged, split and deleted, and no answer is lost on the way."""

from pathlib import Path

from handful.tables import read_task
from tests.labelling.helpers import (
    add,
    answer,
    answer_next,
    audit,
    counts,
    edit,
    fetch,
    listed,
    state,
    table,
    tally,
    upload,
    write_pool,
)


def entries(page):
    keys = ("description", "parent", "code", "was")
    return {each["name"]: [each[key] for key in keys] for each in tally(page)["classes"]}


def import_rows(page, *lines):
    write_pool(*lines, name="codebook.csv")
    return page.post(f"{upload(page, 'codebook.csv')}/codebook")


def test_renamed_merged_and_deleted_labels_do_not_come_back(project):
    with project() as page:
        answer(page, "the cat", 1), answer(page, "the soup", 2), answer(page, "the fog", 3)
        edit(page, 1, name=" living  thing "), add(page, "other")
        page.post("classes/2/merge", json={"into": 1})
        page.post("classes/3/delete")
        assert "merged, split or deleted" in answer(page, "the dog", 2).text
        assert "the fog" in answer_next(page, 100, label=4)
    with project() as page:
        assert counts(page) == {"living thing": 2, "other": 34}
        assert entries(page)["living thing"][3] == ["animal", "food"]


def test_an_entry_that_is_refused_changes_nothing(project):
    with project() as page:
        edit(page, 2, code="7").raise_for_status()
        assert "already a label" in edit(page, 1, name="Weather", parent="outside").text
        assert "not read as a label" in add(page, "#N/A").text
        assert "stands for both" in edit(page, 1, code="7").text
        assert entries(page)["animal"] == ["", "", "", []]


def test_a_downloaded_codebook_is_the_task_and_starts_another_project(project):
    with project() as page:
        answer(page, "the soup", 2)
        edit(
            page, 2, name="meal", description="=It is eaten.\nIt is drunk.", parent="home", code="2"
        )
        before = entries(page)
        Path("book.xlsx").write_bytes(fetch(page, "codebook.xlsx").content)
    assert read_task("book.xlsx").codebook.statements_of("meal") == [
        "=It is eaten.",
        "It is drunk.",
    ]
    write_pool("text,label", "the rice,2", "the cake,food", "the fog,", name="next.csv")
    with project("next.csv", labels="book.xlsx") as page:
        assert entries(page) == before
        assert counts(page) == {"animal": 0, "meal": 2, "weather": 0}


def test_a_task_files_definition_is_taken_when_it_changes_and_not_at_each_start(project):
    def task(text):
        return {"labels": {"animal": {"description": text}, "food": {}}}

    with project(labels=task("It moves.")) as page:
        edit(page, 1, description="It lives.")
    with project(labels=task("It moves.")) as page:
        assert entries(page)["animal"][0] == "It lives."
    with project(labels=task("It breathes.")) as page:
        assert entries(page)["animal"][0] == "It breathes."


def test_an_imported_codebook_renames_merges_and_splits_once(project):
    book = ("label,was", "animal,", "bird,animal", "other,food; weather")
    with project() as page:
        answer(page, "the bird", 1), answer(page, "the soup", 2), answer(page, "the fog", 3)
        assert import_rows(page, *book).json() == 3
        assert (counts(page), tally(page)["split"]) == ({"bird": 0, "other": 2, "animal": 0}, 1)
        (animal,) = (each["id"] for each in tally(page)["classes"] if each["name"] == "animal")
        assert answer_next(page, 1, label=animal) == ["the bird"]
        import_rows(page, *book)
        assert (counts(page)["animal"], tally(page)["split"]) == (1, 0)
        assert "no column 'label'" in import_rows(page, "text", "the cat").text


def test_a_split_asks_again_for_just_its_texts_and_the_audits_stay_the_audits(project):
    with project() as page:
        own, others, audited = answer_next(page, 3), answer_next(page, 2, label=2), audit(page, 2)
        edit(page, 1, description="It lives.", parent="nature")
        page.post("classes/1/split", json={"names": ["animal", "bird"]}).raise_for_status()
        assert entries(page)["animal"] == ["It lives.", "nature", "", []]
        assert entries(page)["bird"] == ["", "nature", "", ["animal"]]
        assert "5 texts still have it" in page.post("jobs/train").text
    with project() as page:
        assert page.get("next").json()["next"]["was"] == ["animal"]
        assert answer_next(page, 5, label=5) == own + audited
        assert counts(page) == {"food": 2, "weather": 0, "animal": 0, "bird": 3}
        assert sorted(listed(page, label=2)) == sorted(others)
        assert {row["text"] for row in table(page) if row["audit_label"] == "bird"} == set(audited)


def test_a_model_is_out_of_date_after_a_new_definition_but_not_a_new_name(project):
    with project("labelled.csv") as page:
        store = page.app.state.desk.project.store
        store.rounds.start()
        store.database.set_note("round", {"rows": 36, "changes": store.database.note("changes")})
        store.rounds.finish()
        edit(page, 1, name="beast", parent="nature", code="1")
        assert not state(page)["is_model_out_of_date"]
        edit(page, 1, description="It lives.")
        assert state(page)["is_model_out_of_date"]
