"""What the page advises, and that the texts which it asks follow that."""

from dataclasses import replace

from handful.labelling.advice import PATIENCE, Progress, advise
from tests.labelling.helpers import answer_next, edit, keys_of, suggest, tally, write_pool

COMMON, RARE = [f"cat {n}" for n in range(99)], [f"fog {n}" for n in range(20)]


def test_it_follows_the_job():
    steps = [
        ({}, "codebook"),
        ({"names": {1: "a", 2: "b"}, "undefined": {2}}, "codebook/2"),
        ({"undefined": set()}, "label"),
        ({"counts": {1: 20, 2: 12}, "n_labelled": 32}, "train"),
        ({"is_training": True}, "audit"),
        (
            {"is_training": False, "n_rounds": 1, "n_trained": 32, "n_doubted": 1},
            "texts?status=doubted",
        ),
        ({"n_doubted": 0, "is_out_of_date": True}, "train"),
        ({"dismissed": {"train 1"}}, "audit"),
        ({"n_audited": 100}, "report"),
        ({"findable": {2}, "counts": {1: 20, 2: 3}, "is_out_of_date": False}, "report"),
        ({"file": 2, "is_new_file": True, "n_audited": 0}, "codebook/new"),
        ({"dismissed": {"new 2"}, "n_doubted": 1}, "audit"),
    ]
    now = Progress(names={}, counts={}, n_labelled=0)
    for changes, place in steps:
        assert advise(now := replace(now, **changes)).place == place


def test_a_rare_labels_likely_examples_come_until_it_has_enough(project):
    write_pool("text", *COMMON, *RARE)
    with project(labels=["animal", "weather"]) as page:
        edit(page, 1, description="It lives."), edit(page, 2, description="It is in the air.")
        suggest(page, queue=keys_of(COMMON), likely={2: keys_of(RARE)})
        asked = answer_next(page, 12, label=lambda text: 1 + (text in RARE))
        assert "“weather” has" in tally(page)["advice"]["text"]
        asked += answer_next(page, 20, label=lambda text: 1 + (text in RARE))
        assert [text for text in asked if text in RARE] == RARE[:8]
        assert tally(page)["advice"]["place"] == "train"


def test_it_moves_on_from_a_label_that_its_likeliest_texts_never_have_unless_it_is_asked(project):
    write_pool("text", *COMMON)
    with project(labels=["animal", "weather"]) as page:
        answer_next(page, 8)
        suggest(page, likely={2: keys_of(COMMON)})
        answer_next(page, PATIENCE)
        assert page.get("next").json()["next"]["looking_for"] == 2
        answer_next(page, 1)
        assert page.get("next").json()["next"]["looking_for"] is None
        assert page.get("next", params={"label": 2}).json()["next"]["looking_for"] == 2
