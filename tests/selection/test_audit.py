from collections import Counter

import pytest

import handful
from handful import HandfulWarning
from tests.tiny import TEXTS


def test_every_filled_row_has_the_same_chance_be_it_a_copy():
    pool = ["a", "a", "N/A", "a", "", "b", "no comment"]
    asked = {"audit": True, "n": 2, "task": {"ignore": ["no comment"]}}
    draws = [tuple(handful.select(pool, random_state=seed, **asked)) for seed in range(600)]
    counts = Counter(draws)
    assert sorted(counts) == [(0, 1), (0, 3), (0, 5), (1, 3), (1, 5), (3, 5)]
    assert all(70 < count < 130 for count in counts.values())


def test_labelled_texts_keep_their_chance():
    assert handful.select(TEXTS, audit=True, n=9, labelled=TEXTS[:30]) == handful.select(
        TEXTS, audit=True, n=9
    )


def test_a_small_pool_is_audited_whole():
    with pytest.warns(HandfulWarning, match="only 3 filled rows"):
        assert handful.select(["a", "a", "", "b"], audit=True) == [0, 1, 3]


def test_the_sheet_has_a_column_of_its_own_for_the_labels(run, read_csv):
    said = run("select", "labelled.csv", "--audit", "-n", 5, "-o", "audit.csv").err
    rows = read_csv("audit.csv")
    assert [int(row["row"]) for row in rows] == handful.select(TEXTS, audit=True, n=5)
    assert list(rows[0]) == ["text", "label_original", "row", "drawn", "audit_label"]
    assert said.endswith("handful shares model labelled.csv --audit audit.csv\n")
