import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

from handful.selection.auto import Auto, Rows

WIDTH = 24


def pool_of(*sizes, spread=0.1):
    """Each class lies around an axis of its own, which is also its name."""
    classes = np.repeat(range(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, spread, (len(classes), WIDTH))
    return (np.eye(WIDTH)[classes] + noise).astype("f4"), classes


def rows_of(features, classes, n_classes):
    return Rows(features, np.eye(n_classes, dtype="f4")[list(classes)])


def names_of(classes, n_classes):
    return rows_of(np.eye(WIDTH, dtype="f4")[list(classes)], classes, n_classes)


def test_each_pick_lowers_the_others_variance_most():
    features, _ = pool_of(12, 9, 9, spread=0.3)

    def variances(rows):
        process = GaussianProcessRegressor(DotProduct(0, "fixed"), alpha=0.3)
        return process.fit(features[rows], np.zeros(len(rows))).predict(features, True)[1] ** 2

    def gain(rows, row):
        return np.delete(variances(rows) - variances([*rows, row]), row).sum()

    expected = [0, 1]
    for _ in range(4):
        expected.append(max(set(range(30)) - set(expected), key=lambda row: gain(expected, row)))
    labelled = Rows(features[:2], np.zeros((2, 1), "f4"))  # no class is known, so none is hunted
    picks = Auto(features).pick(labelled, names_of([], 1), n=4, taken=[0, 1])
    assert picks.tolist() == expected[2:]


def test_a_rare_class_is_found_by_its_name():
    features, classes = pool_of(295, 5, spread=0.2)
    named, unnamed = (
        classes[Auto(features).pick(names_of([], 2), names_of(known, 2), n=6)].sum()
        for known in ([1], [])
    )
    assert named >= 2 > unnamed


@pytest.mark.parametrize(("multi_label", "at_least"), [(False, 5), (True, 3)])  # chance gives 1.3
def test_a_later_round_goes_to_the_class_with_fewest_rows(multi_label, at_least):
    features, classes = pool_of(130, 130, 40)
    done = [*range(10), *range(130, 140), 260]
    labelled = rows_of(features[done], classes[done], 3)
    picks = Auto(features).pick(labelled, names_of([], 3), n=9, taken=done, multi_label=multi_label)
    assert (classes[picks] == 2).sum() >= at_least


def test_texts_between_two_classes_come_before_plain_ones():
    features, classes = pool_of(100, 100)
    features = np.vstack([features, (features[50:60] + features[150:160]) / 2])
    done = [*range(10), *range(100, 110)]
    labelled = rows_of(features[done], classes[done], 2)
    assert Auto(features).pick(labelled, names_of([], 2), n=4, taken=done).min() >= 200


def test_every_pick_is_spent_on_the_wanted_classes():
    features, classes = pool_of(200, 30, 30, 30)
    picks = Auto(features).pick(names_of([], 4), names_of(range(4), 4), n=10, wanted=[1, 3])
    assert np.bincount(classes[picks]).tolist() == [0, 5, 0, 5]


def test_no_more_are_picked_than_are_free_even_if_all_are_alike():
    picks = Auto(np.zeros((5, WIDTH), "f4")).pick(names_of([], 2), names_of([0], 2), n=9, taken=[3])
    assert sorted(picks) == [0, 1, 2, 4]


def test_a_text_weighs_as_its_copies():
    features, _ = pool_of(400, 400, 1)
    copies, unnamed = np.r_[np.ones(800), 210], names_of([], 2)
    assert 800 not in Auto(features).pick(unnamed, unnamed, n=10)
    assert 800 in Auto(features, copies).pick(unnamed, unnamed, n=3)


def test_many_picks_are_made_in_batches_that_cover_as_well(monkeypatch):
    features, _ = pool_of(*[40] * 10, spread=0.2)
    unnamed = names_of([], 2)

    def variance_left(rows):
        process = GaussianProcessRegressor(DotProduct(0, "fixed"), alpha=0.3)
        return np.sum(process.fit(features[rows], 0 * rows).predict(features, True)[1] ** 2)

    one_by_one = Auto(features).pick(unnamed, unnamed, n=40)
    monkeypatch.setattr("handful.selection.auto._MAX_BATCHES", 4)
    batched = Auto(features).pick(unnamed, unnamed, n=40)
    assert len(set(batched)) == 40
    assert variance_left(batched) < 1.1 * variance_left(one_by_one)
    assert variance_left(np.arange(0, 400, 10)) > 1.2 * variance_left(one_by_one)
