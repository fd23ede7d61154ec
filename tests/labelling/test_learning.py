"""The live head reorders the texts as they are answered."""

import pytest

from tests.labelling.helpers import (
    add,
    answer,
    answer_next,
    counts,
    keys_of,
    listed,
    state,
    table,
    work,
    write_pool,
)
from tests.processes import wait_for
from tests.tiny import SUBJECTS, TEXTS

COMMON = [f"the {animal} {n}" for animal in ("cat", "dog") for n in range(95)]
RARE = [f"snow and fog {n}" for n in range(10)]


def test_a_theme_and_the_answers_lead_to_a_rare_class(project, tiny, in_process):
    write_pool("text", *COMMON, *RARE)
    with project(labels=(), encoder=tiny(pretrained=True)) as page:
        page.post("learn")
        first = page.get("next").json()["next"]
        wait_for(lambda: not state(page)["learning"]["reading"])
        assert page.get("next").json()["next"] == first  # it does not change under the eyes

        (theme,) = (each for each in page.get("themes").json() if "snow" in each["keywords"])
        assert theme["share"] == len(RARE) / len(COMMON + RARE)
        add(page, "k1"), add(page, "k2")
        page.post("themes", json={"name": "K2", "examples": [x["key"] for x in theme["examples"]]})
        assert counts(page) == {"k1": 0, "k2": 0}
        wait_for(lambda: set(listed(page, status="likely", label=2)[:10]) == set(RARE))

        for text in COMMON[::10]:
            answer(page, text, 1)
        asked = []
        for _ in range(6):
            wait_for(lambda: page.app.state.desk.project.learning.has_caught_up)
            asked += answer_next(page, 1, label=lambda text: 1 + (text in RARE))
        assert len(set(asked) & set(RARE)) >= 4  # where chance gives 0.3
        assert page.get("guess", params={"key": keys_of(RARE)[0]}).json() == [2]


def test_without_its_model_the_page_says_so_and_goes_on(project, in_process):
    with project() as page:
        page.post("learn")
        assert "Texts come in random order" in wait_for(lambda: state(page)["notice"])
        assert len(answer_next(page, 3)) == 3
        wait_for(lambda: not state(page)["learning"])
        assert "have not been read" in page.get("themes").text


@pytest.mark.filterwarnings("ignore:No row is labelled")
def test_a_model_from_the_codebook_alone_gives_pythons_answers_and_no_shares(
    project, tiny, make_fast, in_process
):
    task = {"labels": {name: {"description": " ".join(x)} for name, x in SUBJECTS.items()}}
    with project(labels=task, encoder=tiny(pretrained=True)) as page:
        work(page, "train")
        assert "Audit some random rows" in page.get("report").json()["error"]
        answers = [row["prediction"] for row in table(page, "coded")]
    assert answers == list(make_fast(task=task).fit([], [], pool=TEXTS).predict(TEXTS))
