"""A second coder labels some of the same texts blind, and disputes are settled."""

from tests.labelling.helpers import answer, answer_next, audit, counts, items, listed, tally

ANN = {"queue": "overlap", "coder": "Ann"}


def test_the_overlap_is_blind_and_changes_no_label_until_a_dispute_is_settled(project):
    with project() as page:
        labelled = answer_next(page, 4) + audit(page, 2)
        first = page.get("next", params=ANN).json()["next"]
        assert (first["labels"], first["state"], first["use"]) == (None, "open", None)
        disputed = labelled[1]
        asked = answer_next(page, 99, label=lambda text: 1 + (text == disputed), **ANN)
        assert (sorted(asked), counts(page)["animal"]) == (sorted(labelled), 4)
    with project() as page:
        (item,) = items(page, status="disputed")
        assert (item["texts"][0][1], item["coders"]) == (disputed, [["", [1]], ["Ann", [2]]])
        before = page.get("coders").json()
        answer(page, disputed, 3, revision=item["revision"]).raise_for_status()
        assert (listed(page, label=3), tally(page)["disputed"]) == ([disputed], 0)
        assert page.get("coders").json() == before
        answer(page, disputed, None, revision=item["revision"] + 1).raise_for_status()
        assert (counts(page)["animal"], tally(page)["disputed"]) == (4, 1)
    assert [(each["coder"], each["rows"], each["disputes"]) for each in before] == [("Ann", 6, 1)]


def test_a_coder_needs_a_name_that_is_not_the_first_coders(project):
    with project() as page:
        answer_next(page, 1)
        for name in (" ", "(settled)"):
            assert "needs a name" in page.get("next", params=ANN | {"coder": name}).text
