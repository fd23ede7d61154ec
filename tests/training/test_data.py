from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.class_weight import compute_sample_weight

from handful.quality.balancing import balancing_weights
from handful.task import Task
from handful.training.data import (
    NO_FOLD,
    Data,
    assign_folds,
    in_groups,
    sample_rows,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=80), st.integers(1, 6))
def test_folds_keep_copies_together_and_every_class_in_training(keys, n_runs):
    classes = [key % 4 for key in keys]
    folds = in_groups(np.array(assign_folds(keys, classes, seed=0)), n_runs).tolist()
    assert len(set(zip(keys, folds, strict=True))) == len(set(keys))
    for run in set(folds) - {NO_FOLD}:
        assert {c for c, fold in zip(classes, folds, strict=True) if fold != run} == set(classes)


def test_folds_are_stratified():
    classes = [0] * 400 + [1] * 100
    groups = in_groups(np.array(assign_folds(range(500), classes, seed=0)), 4).tolist()
    counts = Counter(zip(classes, groups, strict=True))
    assert counts == {(each, fold): n for each, n in enumerate((100, 25)) for fold in range(4)}


def test_a_sample_keeps_a_handful_of_rare_classes_and_the_shares_of_the_rest():
    classes = [0] * 3000 + [1] * 1000 + [2] * 20
    counts = Counter(classes[row] for row in sample_rows(classes, [5] * len(classes), 2080, 0))
    assert counts == {0: 300, 1: 100, 2: 16}


def test_balancing_weights_are_scikit_learns():
    classes = [0] * 24 + [2] * 3 + [3] * 5
    expected = compute_sample_weight("balanced", classes)
    np.testing.assert_allclose(balancing_weights(np.eye(4)[classes]), expected, rtol=1e-6)


def test_rows_keep_their_weights_when_some_are_taken():
    targets, weights = np.eye(2)[[0, 0, 1, 1]], np.array([1, 0.1, 1, 0.1])
    data = Data(Task(("a", "b")), [{"text": x} for x in "wxyz"], targets, weights, np.arange(4))
    assert data.take([0, 1, 3]).weights.tolist() == [1, 0.1, 0.1]
