import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from handful.quality.comparison import compare
from handful.quality.metrics import Sample, measure


def evaluate(*columns):
    return measure(Sample(*columns))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abcx"), st.sampled_from("abcd")), min_size=1))
def test_figures_equal_scikit_learns(pairs):
    truths, predictions = zip(*pairs, strict=True)
    result = evaluate(truths, predictions, np.ones(len(pairs)), "abcd")
    classes = list(result.per_class)
    expected = metrics.precision_recall_fscore_support(
        truths, predictions, labels=classes, zero_division=0
    )
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truths, predictions))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(truths, predictions, average="macro"))
    for each, *figures in zip(result.per_class.values(), *expected, strict=True):
        assert [each.precision, each.recall, each.f1, each.rows] == pytest.approx(figures)
    assert (
        result.confusion == metrics.confusion_matrix(truths, predictions, labels=classes).tolist()
    )


_SEVERAL = st.lists(st.sampled_from("abc"), unique=True).map(tuple)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.tuples(_SEVERAL, _SEVERAL), min_size=1))
def test_figures_of_several_labels_equal_scikit_learns(pairs):
    result = evaluate(*zip(*pairs, strict=True), np.ones(len(pairs)), "abc")
    sides = [[[x in pair[side] for x in "abc"] for pair in pairs] for side in (0, 1)]
    assert result.accuracy == pytest.approx(metrics.accuracy_score(*sides))
    for average, found in {
        "micro": result.micro_f1,
        None: [each.f1 for each in result.per_class.values()],
    }.items():
        assert found == pytest.approx(metrics.f1_score(*sides, average=average, zero_division=0))


def test_a_missed_label_is_confused_only_with_a_wrong_one():
    result = evaluate([("a", "b"), ("b",)], [("c", "a"), ()], np.ones(2), "abc")
    assert result.confusion == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_intervals_equal_scipys():
    truths, predictions = (
        np.array(list("a" * 60 + "b" * 20)),
        np.array(list("a" * 52 + "b" * 23 + "a" * 5)),
    )
    result = evaluate(truths.tolist(), predictions.tolist(), np.ones(80), "ab")
    assert result.accuracy_interval == pytest.approx(
        stats.binomtest(67, 80).proportion_ci(method="wilson")
    )

    def macro_f1(true, predicted):
        return np.mean(
            [
                2
                * ((true == x) & (predicted == x)).sum()
                / ((true == x).sum() + (predicted == x).sum())
                for x in (0, 1)
            ]
        )

    rows = (truths == "a", predictions == "a")
    expected = stats.bootstrap(
        rows, macro_f1, paired=True, method="percentile", n_resamples=1000, rng=0
    )
    assert result.macro_f1_interval == pytest.approx(tuple(expected.confidence_interval), abs=0.02)


def test_a_few_right_rows_prove_little():
    result = evaluate(["a"] * 12, ["a"] * 12, np.ones(12), "ab")
    recall = stats.binomtest(12, 12).proportion_ci(method="wilson").low
    assert result.macro_f1_interval == pytest.approx((2 * recall / (1 + recall), 1))


@pytest.mark.parametrize(
    ("shares", "n_rows"),
    [([[0.47, 0.03], [0.03, 0.47]], 20), ([[0.89, 0.01], [0.02, 0.08]], 50)],
)
@pytest.mark.slow
def test_the_interval_holds_the_true_macro_f1_of_a_good_model_on_few_rows(shares, n_rows):
    shares, generator = np.array(shares), np.random.default_rng(0)
    truth = np.mean(2 * shares.diagonal() / (shares.sum(0) + shares.sum(1)))
    n_held = 0
    for _ in range(60):
        true, predicted = np.divmod(generator.choice(4, n_rows, p=shares.ravel()), 2)
        low, high = evaluate(true, predicted, np.ones(n_rows), [0, 1]).macro_f1_interval
        n_held += low <= truth <= high
    assert n_held >= 54


def test_weighted_figures_equal_scikit_learns():
    random = np.random.default_rng(0)
    (truths, answers), weights = random.integers(3, size=(2, 80)).tolist(), random.uniform(1, 9, 80)
    result = evaluate(truths, answers, np.ones(80), [0, 1, 2], weights)
    given = {"y_true": truths, "y_pred": answers, "sample_weight": weights}
    assert result.accuracy == pytest.approx(metrics.accuracy_score(**given))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(**given, average="macro"))


@pytest.mark.slow
def test_a_paired_interval_holds_and_is_narrower_than_an_unpaired_one():
    random, n_held = np.random.default_rng(0), 0
    for _ in range(40):  # both are right on 75% of rows, the first alone on 8%, the other on 3%
        cases = random.choice(4, 150, p=[0.75, 0.08, 0.03, 0.14])
        first, other = (
            Sample([True] * 150, np.isin(cases, right).tolist(), np.ones(150), [False, True])
            for right in ([0, 1], [0, 2])
        )
        low, high = compare(first, other)["accuracy"].interval
        n_held += low <= 0.05 <= high
        assert high - low < 2 * 1.96 * np.sqrt((0.83 * 0.17 + 0.78 * 0.22) / 150)
    assert n_held >= 37
