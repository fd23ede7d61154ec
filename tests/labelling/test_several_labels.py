"""Any number of labels a text, through the page's API."""

from pathlib import Path

import pytest

from handful import HandfulError
from tests.labelling.helpers import (
    answer,
    audit,
    counts,
    fetch,
    listed,
    state,
    table,
    work,
    write_pool,
)
from tests.tiny import SEVERAL


def labels(page):
    return [row["label"] for row in table(page)]


def test_none_of_these_is_an_answer_and_a_download_reads_back(project):
    write_pool("text", "cat food", "the bus", "the fog", "the dog")
    with project(multi_label=True) as page:
        answer(page, "cat food", [2, 1]), answer(page, "the bus", []), answer(page, "the fog", 3)
        assert page.get("next").json()["next"]["texts"] == [["text", "the dog"]]
        assert listed(page, label=0) == ["the bus"]
        Path("again.xlsx").write_bytes(fetch(page, "labels.xlsx").content)
    for pool in ("pool.csv", "again.xlsx"):
        with project(pool) as page:
            assert (state(page)["multi_label"], state(page)["tally"]["labelled"]) == (True, 3)
            assert labels(page) == ["animal; food", "(none)", "weather", ""]


def test_a_merge_and_a_deletion_leave_the_other_labels(project):
    write_pool("text,label", "cat food,animal; food", "wet dog,weather; animal", "the fog,weather")
    with project() as page:
        page.post("classes/2/merge", json={"into": 1})
        assert counts(page) == {"animal": 2, "weather": 2}
        page.post("classes/3/delete")
    with project() as page:
        assert labels(page) == ["animal", "animal", "(none)"]


def test_a_store_goes_over_to_several_labels_and_back_only_without_loss(project, released):
    with project() as page:
        before = labels(page)
        assert "one label" in answer(page, "the cat", [1, 2], revision=1).text
    with project(multi_label=True) as page:
        assert labels(page) == before
        assert answer(page, "the cat", [1, 2], revision=1).is_success
    with pytest.raises(HandfulError, match="1 text with several"), project(multi_label=False):
        pass
    with project() as page:
        answer(page, "the cat", 1, revision=2), audit(page, 1)
    with project(multi_label=False) as page:
        assert (state(page)["multi_label"], labels(page)) == (False, before)


@pytest.mark.usefixtures("in_process")
def test_the_coded_sheet_gives_merged_labels_once(project, tiny):
    labelled = [f"{text},{'; '.join(own)}" for text, own in SEVERAL.items() if own]
    write_pool("text,label", *labelled, *(f"{text}!," for text in SEVERAL))
    with project(encoder=tiny(pretrained=True)) as page:
        work(page, "train")
        before = [row["prediction"] for row in table(page, "coded")][len(labelled) :]
        page.post("classes/2/merge", json={"into": 1})
        after = [row["prediction"] for row in table(page, "coded")][len(labelled) :]
    assert "animal; food" in before
    assert after == [x.replace("animal; food", "food").replace("food", "animal") for x in before]
