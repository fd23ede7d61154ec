import numpy as np
import pytest
from scipy.special import softmax

import handful
from handful import HandfulWarning
from handful.quality.calibration import scale_for_confidence
from handful.training import self_training
from handful.training.pseudo_labels import surest_rows, with_expected_sizes, with_pool_shares
from tests.tiny import LABELS, LEARNS, TEXTS

POOL = [f"{start} {text}" for start in ("today", "again", "we saw", "we") for text in TEXTS]
POOL_LABELS = 4 * LABELS


def two_gaussians(n_first, n_second):
    """Points around -1 and 1, whose logits under equal shares are -x and x."""
    points = np.random.default_rng(0).normal(np.repeat([-1, 1], [n_first, n_second]))
    return np.stack([-points, points], axis=1)


def test_the_shares_that_made_the_pool_are_found():
    logits = two_gaussians(9000, 1000)
    expected = softmax(logits + np.log([0.9, 0.1]), axis=1)
    np.testing.assert_allclose(with_pool_shares(logits, np.array([16, 16])), expected, atol=0.03)


def test_the_training_rows_shares_are_taken_out():
    logits = two_gaussians(5000, 5000)
    found = with_pool_shares(logits + np.log([0.25, 0.75]), np.array([99, 299]))
    np.testing.assert_allclose(found, softmax(logits, axis=1), atol=0.03)


def test_a_few_rows_hardly_move_the_shares():
    logits = two_gaussians(4, 0)
    found = with_pool_shares(logits, np.array([16, 16]))
    np.testing.assert_allclose(found, softmax(logits, axis=1), atol=0.03)


def test_a_class_that_always_comes_second_gets_its_likeliest_rows():
    second = np.linspace(0.05, 0.45, 400)  # a quarter of the rows, in expectation
    answers = with_expected_sizes(np.stack([1 - second, second], axis=1)).argmax(1)
    assert answers.sum() == pytest.approx(100, abs=5)
    assert answers.tolist() == sorted(answers)


def test_certain_answers_stay_and_an_absent_class_gets_no_rows():
    certain = np.eye(3)[[0, 0, 0, 2]]
    np.testing.assert_allclose(with_expected_sizes(certain), certain, atol=1e-9)


def test_an_unsure_class_keeps_as_many_of_its_rows_as_a_sure_one():
    first = np.array([0.96, 0.99, 0.97, 0.98, 0.45, 0.3, 0.49, 0.4])
    assert surest_rows(np.stack([first, 1 - first], axis=1)).tolist() == [1, 2, 3, 4, 5, 7]


def test_the_scale_for_a_confidence_by_hand():
    assert scale_for_confidence(np.array([[4.0, 0], [0, 4]]), 0.9) == pytest.approx(
        np.log(9) / 4, abs=1e-3
    )


@pytest.fixture
def blended(make_classifier, tiny):
    settings = LEARNS | {"runs": 4, "encoder": tiny(pretrained=True)}
    return lambda **more: make_classifier(settings | more)


def test_the_pool_changes_both_views_and_neither_the_estimate_nor_the_confidence(blended, tmp_path):
    plain, taught = (blended().fit(TEXTS, LABELS, pool=pool) for pool in (None, POOL))
    before, after = plain._trained, taught._trained
    assert not np.allclose(before.blend.view.head.weight, after.blend.view.head.weight)
    tops = [model.members[0].lm.top_weights().values() for model in (before, after)]
    assert any(not a.equal(b) for a, b in zip(*tops, strict=True))
    assert taught.estimate_ == plain.estimate_
    assert taught.score(POOL, POOL_LABELS) > 0.9
    confidences = [each.predict_proba(POOL).max(1).mean() for each in (plain, taught)]
    assert confidences[1] == pytest.approx(confidences[0], abs=0.03)

    taught.save(tmp_path / "model")
    loaded = handful.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(POOL), taught.predict_proba(POOL), atol=1e-5)


def test_a_round_gets_the_models_answers_and_every_labelled_row(make_classifier, calls):
    runs = calls(self_training, "train_run")
    make_classifier(LEARNS).fit(TEXTS, LABELS, pool=[*POOL, *POOL, *TEXTS, " "])
    ((lm, lesson, *_),) = runs
    n_pool = len(lesson.cache.clozes) - 2 * len(TEXTS)
    assert n_pool == len(set(POOL) - set(TEXTS))
    assert len(lesson.indices) - 2 * len(TEXTS) == pytest.approx(0.7 * (n_pool - 30), abs=3)
    class_of = {"cat": 0, "soup": 1, "fog": 2}
    taught = {
        (word, int(lesson.targets[index]))
        for index in lesson.indices
        for word in class_of
        if word in lm.tokenizer.decode(lesson.cache.clozes[index].ids)
    }
    assert taught == set(class_of.items())


def test_a_round_teaches_a_class_that_never_wins(make_classifier, calls, monkeypatch):
    def never_the_last(logits, _):
        return np.random.default_rng(0).dirichlet([900, 900, 500], len(logits))

    monkeypatch.setattr(self_training, "with_pool_shares", never_the_last)
    runs = calls(self_training, "train_run")
    make_classifier().fit(TEXTS, LABELS, pool=POOL)
    ((_, lesson, *_),) = runs
    of_pool = lesson.indices[: -2 * len(TEXTS)]
    assert set(lesson.targets[of_pool].tolist()) == {0, 1, 2}


@pytest.mark.parametrize(
    "settings",
    [
        {"ensemble": "logits", "multiprompt": False, "runs": 2, "folds": False},
        {"verbalizer": "lplm", "top_k": 3},
        {"verbalizer": "soft"},
        {"verbalizer": "proto"},
    ],
)
def test_every_kind_of_model_learns_from_the_pool(make_classifier, calls, settings):
    runs = calls(self_training, "train_run")
    classifier = make_classifier(LEARNS | settings).fit(TEXTS, LABELS, pool=POOL)
    assert len(runs) == len(classifier._trained.members)
    assert classifier.score(POOL, POOL_LABELS) > 0.7


@pytest.mark.parametrize(
    ("pool", "settings", "fix"),
    [(POOL[:10], {}, "Give a larger pool"), (POOL, {"pool_tokens": 100}, "Raise pool_tokens")],
)
def test_too_few_pool_rows_are_explained(make_classifier, calls, caplog, pool, settings, fix):
    caplog.set_level("INFO", "handful")
    runs = calls(self_training, "train_run")
    make_classifier(settings).fit(TEXTS, LABELS, pool=pool)
    assert not runs
    assert fix in caplog.text


def test_a_guessing_model_and_the_papers_recipes_teach_themselves_nothing(make_classifier, calls):
    runs = calls(self_training, "train_run")
    with pytest.warns(HandfulWarning, match="guessing"):
        make_classifier({"runs": 4}).fit(
            TEXTS, np.random.default_rng(1).permutation(LABELS), pool=POOL
        )
    make_classifier(recipe="meal").fit(TEXTS, LABELS, pool=POOL)
    assert not runs


def test_a_round_that_diverges_loses_nothing(make_classifier, monkeypatch):
    def diverge(*_):
        raise FloatingPointError("the gradient is not finite")

    monkeypatch.setattr(self_training, "train_run", diverge)
    with pytest.warns(HandfulWarning, match="pool diverged"):
        found = make_classifier().fit(TEXTS, LABELS, pool=POOL).predict_proba(TEXTS)
    np.testing.assert_array_equal(found, make_classifier().fit(TEXTS, LABELS).predict_proba(TEXTS))
