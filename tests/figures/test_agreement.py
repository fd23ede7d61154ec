import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import handful
from handful import HandfulError


def coders(n_coders, missing, seed):
    random = np.random.default_rng(seed)
    truths, shape = random.integers(4, size=80), (n_coders, 80)
    codes = np.where(random.random(shape) < 0.7, truths, random.integers(4, size=shape))
    return np.where(random.random(shape) < missing, np.nan, codes)


def named(codes):
    return [[None if np.isnan(x) else "abcd"[int(x)] for x in own] for own in codes]


@pytest.mark.parametrize(("n_coders", "missing"), [(2, 0), (2, 0.2), (4, 0.4)])
def test_alpha_equals_the_krippendorff_packages(n_coders, missing):
    codes = coders(n_coders, missing, 0)
    found = handful.agreement(*named(codes))
    assert found["alpha"] == pytest.approx(
        krippendorff.alpha(codes, level_of_measurement="nominal")
    )
    assert found["rows"] == ((~np.isnan(codes)).sum(0) > 1).sum()


def test_kappa_equals_scikit_learns():
    first, second = codes = coders(2, 0, 1)
    found = handful.agreement(*named(codes))
    assert found["disputed"] == np.flatnonzero(first != second).tolist()
    for code, label in enumerate("abcd"):
        expected = cohen_kappa_score(first == code, second == code)
        assert found["per_label"][label]["kappa"] == pytest.approx(expected)


def test_with_several_labels_each_has_its_kappa_and_their_order_is_nothing():
    first = [["a", "b"], ["a"], [], ["b"], ["a"], []]
    second = [["B", "a"], ["a", "b"], [], ["b"], [], []]
    found = handful.agreement(first, second)
    assert found["disputed"] == [1, 4]
    expected = cohen_kappa_score([1, 1, 0, 0, 1, 0], [1, 1, 0, 0, 0, 0])
    assert found["per_label"]["a"]["kappa"] == pytest.approx(expected)


def test_coders_who_give_one_answer_throughout_have_no_alpha():
    found = handful.agreement(["a"] * 3, ["a"] * 3)
    assert (found["alpha"], found["per_label"]["a"]["kappa"], found["disputes"]) == (None, None, 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([["a", "b"]], "two or more coders"),
        ([["a", "b"], ["a"]], "from 1 to 2 labels"),
        ([["a", None], [None, "b"]], "No text has been labelled by two"),
    ],
)
def test_labels_that_cannot_be_compared_are_refused(given, message):
    with pytest.raises(HandfulError, match=message):
        handful.agreement(*given)


def test_a_code_or_an_earlier_name_agrees_with_its_label():
    task = {"labels": {"billing": {"code": 10}, "bug": {"code": 11, "was": "fault"}}}
    first, second = ["billing", "bug", "bug", "bug", "bug"], [10, 11, "fault", 10, None]
    found = handful.agreement(first, second, task=task)
    assert found["disputed"] == [3]
    assert set(found["per_label"]) == {"billing", "bug"}
