import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct
from sklearn.preprocessing import normalize

from handful.records import Examples
from handful.selection.auto import Auto
from handful.selection.coverage import Coverage, Space
from handful.selection.guessing import Evidence, Rows
from handful.task import Task
from handful.training.data import Data

WIDTH = 24
AXES = np.eye(WIDTH, dtype="f4")


def pool_of(*sizes, spread=0.1):
    """Each class lies around an axis of its own, which is also its name."""
    classes = np.repeat(range(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, spread, (len(classes), WIDTH))
    return (AXES[classes] + noise).astype("f4"), classes


def evidence_of(features, classes, done=(), named=(), multi_label=False):
    done, task = list(done), Task(tuple(range(classes.max() + 1)), multi_label=multi_label)
    examples = Examples([{"text": str(row)} for row in done], classes[done].tolist(), {}, [])
    names = Rows(AXES[list(named)], np.eye(len(task.labels), dtype="f4")[list(named)])
    return Evidence(Data.of(examples, task, balanced=True, seed=0), features[done], names)


def pick(features, classes, n, done=(), *, copies=None, verdicts=None, wanted=(), seed=0, **known):
    evidence = evidence_of(features, classes, done, **known)
    verdicts = {c: np.r_[own, own[list(done)]] for c, own in (verdicts or {}).items()}
    auto = Auto(features, np.ones(len(features)) if copies is None else copies)
    guesses, generator = evidence.guesses(features, verdicts), np.random.default_rng(seed)
    return auto.pick(
        evidence.labelled, guesses, n=n, generator=generator, wanted=wanted, taken=done
    )


def variances(features, rows):
    process = GaussianProcessRegressor(DotProduct(0, "fixed"), alpha=0.3)
    points = normalize(features)
    return process.fit(points[rows], np.zeros(len(rows))).predict(points, True)[1] ** 2


def test_each_pick_lowers_the_others_variance_most():
    features, _ = pool_of(12, 9, 9, spread=0.3)

    def gain(rows, row):
        return np.delete(variances(features, rows) - variances(features, [*rows, row]), row).sum()

    expected = [0, 1]
    for _ in range(4):
        expected.append(max(set(range(30)) - set(expected), key=lambda row: gain(expected, row)))
    coverage = Coverage(Space.of(features, np.ones(30)), features[:2])
    assert coverage.take(4, np.arange(2, 30), np.ones(30)) == expected[2:]


def test_a_rare_class_is_found_by_its_name_after_eight_ordinary_picks():
    features, classes = pool_of(295, 5, spread=0.2)
    named, unnamed = (pick(features, classes, 20, named=known) for known in ([1], []))
    assert named[:8].tolist() == unnamed[:8].tolist()
    assert classes[named].sum() >= 2 > classes[unnamed].sum()


def test_every_fourth_pick_is_random_and_by_copies_even_one_at_a_time():
    features, classes = pool_of(20, 20)
    copies = np.r_[np.ones(39), 37]  # half of the rows that are left
    picks = np.array(
        [pick(features, classes, 1, [0, 1], copies=copies, seed=x) for x in range(200)]
    )
    assert 80 < (picks == 39).sum() < 120
    assert len(set(picks[:, 0])) > 30
    assert len({pick(features, classes, 1, [0, 1, 2], seed=x)[0] for x in range(9)}) == 1


@pytest.mark.parametrize(("multi_label", "at_least"), [(False, 5), (True, 3)])  # chance gives 1.7
def test_a_later_round_goes_to_the_class_with_fewest_rows(multi_label, at_least):
    features, classes = pool_of(130, 130, 40)
    done = [*range(10), *range(130, 139), 260]
    picks = pick(features, classes, 12, done, multi_label=multi_label)
    assert (classes[picks] == 2).sum() >= at_least


def test_texts_between_two_classes_come_before_plain_ones():
    features, classes = pool_of(100, 100)
    features = np.vstack([features, (features[50:60] + features[150:160]) / 2])
    picks = pick(features, classes, 4, [*range(10), *range(100, 110)])
    assert np.delete(picks, 2).min() >= 200


def test_every_pick_is_spent_on_the_wanted_classes():
    features, classes = pool_of(200, 30, 30, 30)
    picks = pick(features, classes, 10, named=range(4), wanted=[1, 3])
    assert np.bincount(classes[picks]).tolist() == [0, 5, 0, 5]


def test_verdicts_find_a_class_that_the_encoder_cannot_see():
    features, classes = pool_of(300)[0], (np.arange(300) % 20 == 0).astype(int)
    verdicts = np.where(np.arange(300) < 200, 6 * classes - 4.0, np.nan)
    with_them, without = (
        classes[pick(features, classes, 6, named=[1], wanted=[1], verdicts=own)].sum()
        for own in ({1: verdicts}, None)
    )
    assert with_them == 6 > 2 >= without


def test_a_wrong_definition_is_soon_overruled():
    features, classes = pool_of(260, 40, spread=0.2)
    verdicts, done = {1: np.where(np.arange(300) < 30, 3.0, -4.0)}, []
    for _ in range(24):
        done += [*pick(features, classes, 1, done, named=[1], wanted=[1], verdicts=verdicts)]
    assert classes[done[0]] == 0
    assert classes[done[6:]].mean() > 0.9


def test_no_more_are_picked_than_are_free_even_if_all_are_alike():
    picks = pick(np.zeros((5, WIDTH), "f4"), np.arange(5) % 2, 9, [3], named=[0])
    assert sorted(picks) == [0, 1, 2, 4]


def test_a_text_weighs_as_its_copies():
    features, _ = pool_of(400, 400, 1)
    for copies, is_picked in ((1, False), (210, True)):
        coverage = Coverage(Space.of(features, np.r_[np.ones(800), copies]), features[:0])
        picks = [coverage.take(1, np.arange(801), np.ones(801)) for _ in range(3)]
        assert ([800] in picks) == is_picked


def test_many_picks_are_made_in_batches_that_cover_as_well(monkeypatch):
    features, classes = pool_of(*[40] * 10, spread=0.2)
    one_by_one = variances(features, pick(features, classes, 40)).sum()
    monkeypatch.setattr("handful.selection.auto._MAX_BATCHES", 4)
    batched = pick(features, classes, 40)
    assert len(set(batched)) == 40
    assert variances(features, batched).sum() < 1.1 * one_by_one
    assert variances(features, np.arange(0, 400, 10)).sum() > 1.1 * one_by_one


def test_two_hundred_labels_update_all_candidates_for_many_picks_at_once(calls):
    generator, classes = np.random.default_rng(0), np.arange(1600) % 200
    names = generator.normal(size=(200, WIDTH)).astype("f4")
    features = names[classes] + generator.normal(0, 0.1, (1600, WIDTH)).astype("f4")
    evidence = Evidence(evidence_of(features, classes).data, features[:0], Rows(names, np.eye(200)))
    updates = calls(Coverage, "add")
    picks = Auto(features, np.ones(1600)).pick(
        features[:0], evidence.guesses(features, {}), n=800, generator=generator
    )
    assert len(set(picks)) == 800
    assert len(set(classes[picks])) == 200
    assert len(updates) <= 129
