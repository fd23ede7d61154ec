import pytest

from handful import HandfulWarning
from handful.annotations import Annotation, Origin, resolve


def settled(*answers):
    return [(each.record["text"], each.label) for each in resolve(answers)]


def said(text, label, source="a.csv", how=None):
    return Annotation({"text": text}, label, source, origin=how and Origin(how))


def test_the_later_source_wins_and_a_blank_overrules_nothing():
    answers = said("x", 1), said("y", 1), said("x", 2, "b.csv"), said("y", None, "b.csv")
    assert settled(*answers) == [("x", 2), ("y", 1)]


@pytest.mark.parametrize("how", ["dispute", "recode"])
def test_a_correction_wins_wherever_it_stands(how):
    assert settled(said("x", 3, "c.csv", how), said("x", 1), said("x", 2, "b.csv")) == [("x", 3)]


def test_copies_in_one_source_get_their_commonest_label_with_a_warning():
    with pytest.warns(HandfulWarning, match="Conflicting labels on copies of 1 text"):
        assert settled(said("x", 1), said("X ", 1), said("x", 2)) == [("x", 1)]


def test_the_rows_of_one_text_are_gathered_where_it_may_have_several_labels():
    assert settled(said("x", ("a",)), said("x", ("b", "a"))) == [("x", ("a", "b"))]
    assert settled(said("x", ("a",)), said("x", (), "b.csv")) == [("x", ())]
