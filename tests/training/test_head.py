from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from handful import HandfulError
from handful.model.features import Blocks
from handful.quality.balancing import equalising_offsets
from handful.records import Examples
from handful.tables import read_task
from handful.training import ridge as own
from handful.training.data import Data
from handful.training.head import Head
from handful.training.ridge import Linear, Scaling
from tests.tiny import LABELS, TEXTS


def test_blocks_count_the_same_and_the_head_holds_for_features_as_they_are_read():
    generator = np.random.default_rng(0)
    blocks = [generator.normal(3, [[1] * 5, [1, 1, 50]][i], (40, n)) for i, n in enumerate((5, 3))]
    scaling = Scaling.of([*blocks, np.ones((40, 2))])
    features = scaling([*blocks, np.ones((40, 2))])
    sizes = [part.var(0).sum() for part in np.split(features, [5, 8], axis=1)]
    assert sizes == pytest.approx([1 / 3, 1 / 3, 0])
    ridge = Ridge().fit(features, generator.normal(size=(40, 2)))
    head = scaling.undone(Linear(ridge.coef_, ridge.intercept_))
    np.testing.assert_allclose(
        head(np.hstack([*blocks, np.ones((40, 2))])), ridge.predict(features)
    )


def test_the_head_is_scikit_learns_ridge_with_balanced_classes():
    generator, labels = np.random.default_rng(0), [0] * 30 + [1] * 4
    blocks = [generator.normal(size=(34, width)).astype("f4") for width in (6, 5)]
    features = SimpleNamespace(read=lambda *_, **__: Blocks(blocks, 1, None, [False] * 34))
    examples = Examples([{"text": str(row)} for row in range(34)], labels, {}, [""] * 34)
    data = Data.of(examples, read_task({"labels": [0, 1]}), balanced=True, seed=0)
    scores = Head(features, data).untaught.view.score(np.hstack(blocks))
    scaled = Scaling.of(blocks, n_sparse=1)(blocks)
    ridge = Ridge(0.3).fit(scaled, data.targets, compute_sample_weight("balanced", labels))
    assert (scores - ridge.predict(scaled)).std(0) == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.parametrize("width", [8, 60])
def test_leaving_rows_out_equals_fitting_without_them(width):
    generator, folds = np.random.default_rng(0), np.arange(30) % 3
    features, targets = generator.normal(size=(30, width)), generator.normal(size=(30, 2))
    weights, kept = generator.uniform(0.1, 2, 30), folds != 1
    expected = Ridge(0.3).fit(features[kept], targets[kept], weights[kept]).predict(features[~kept])
    found = own.Ridge(features, weights).held_out(targets, folds)
    np.testing.assert_allclose(found[~kept], expected, atol=1e-8)


def test_equalising_offsets_by_hand():
    held_out = np.array([[0.9, 0.1, 0]] * 3 + [[0.7, 0.3, 0], [np.nan] * 3])
    offsets = equalising_offsets(held_out, np.eye(3)[[0, 0, 0, 1, 2]])
    assert offsets == pytest.approx([-0.24, 0.24, 0])


def test_the_training_rows_shares_do_not_decide_the_answers(make_fast):
    generator = np.random.default_rng(0)

    def texts(letters, count):
        return ["".join(generator.choice(list(letters + "mn"), 14)) for _ in range(count)]

    train, test = texts("ab", 40) + texts("bc", 4), texts("ab", 100) + texts("bc", 100)
    classifier = make_fast({"encoder": None}).fit(train, ["x"] * 40 + ["y"] * 4)
    assert 0.2 < np.mean(classifier.predict(test) == "y") < 0.6


def test_a_description_teaches_a_class(make_fast):
    task = {"labels": {"k0": {"description": "zebra lion tiger"}, "k1": {"description": "pizza"}}}
    classifier = make_fast({"encoder": None}, task=task).fit(TEXTS[:24], ["k0"] * 12 + ["k1"] * 12)
    assert classifier.predict(["a tiger", "a pizza"]).tolist() == ["k0", "k1"]


def test_fast_refuses_the_settings_of_finetuning(make_fast):
    with pytest.raises(HandfulError, match="epochs is for finetuning"):
        make_fast({"epochs": 2}).fit(TEXTS, LABELS)
