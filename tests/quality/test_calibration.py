import numpy as np
import pytest
from scipy.special import softmax

from handful.quality.calibration import cross_fitted_probabilities, fit_weights
from handful.quality.estimate import Estimate, Suspect, find_suspects


def test_the_weights_that_made_the_labels_are_found():
    generator = np.random.default_rng(0)
    logits = 3 * generator.normal(size=(4000, 3, 4))[:, :2]
    probabilities = softmax(0.2 * logits[:, 0] + 1.1 * logits[:, 1], axis=1)
    targets = np.array([generator.choice(4, p=each) for each in probabilities])
    assert fit_weights(logits, targets) == pytest.approx([0.2, 1.1], abs=0.06)


def test_a_few_rows_set_the_scale_and_hardly_the_ratio():
    targets = np.arange(32) % 2
    right = np.eye(2)[targets]
    mostly_right = np.where(np.arange(32)[:, None] < 26, right, 1 - right)
    prompts, embeddings = fit_weights(np.stack([10 * mostly_right, right], axis=1), targets)
    assert softmax([10 * prompts + embeddings, 0])[0] == pytest.approx(26 / 32, abs=0.07)
    assert embeddings < 1.5 * prompts


def test_a_few_right_answers_give_no_certainty():
    (weight,) = fit_weights(np.tile([[[20.0, 0.0]]], (8, 1, 1)), np.zeros(8, dtype=int))
    assert softmax([20 * weight, 0])[0] == pytest.approx(0.9, abs=0.02)


def test_a_folds_own_labels_do_not_reach_its_probabilities():
    generator = np.random.default_rng(0)
    logits, targets, folds = generator.normal(size=(40, 2, 3)), np.arange(40) % 3, np.arange(40) % 4
    changed = np.where(folds == 0, logits[:, 0].argmax(1), targets)
    before, after = (cross_fitted_probabilities(logits, each, folds) for each in (targets, changed))
    assert (before == after).all(1).tolist() == (folds == 0).tolist()


def test_an_estimate_by_hand():
    confusion = [[9, 1, 0, 0], [0, 10, 0, 0], [2, 3, 5, 0], [0, 0, 0, 0]]
    figures = Estimate("abcd", confusion).to_json()
    assert (figures["rows"], figures["accuracy"], figures["beats_guessing"]) == (30, 0.8, True)
    assert [(each["label"], each["right"]) for each in figures["weakest"]] == [("c", 5), ("a", 9)]
    assert figures["most_confused"] == {"labels": ["b", "c"], "rows": 3}
    assert figures["not_estimated"] == ["d"]


def test_always_naming_the_largest_class_is_guessing():
    figures = Estimate("ab", [[90, 0], [10, 0]]).to_json()
    assert (figures["accuracy"], figures["beats_guessing"]) == (0.9, False)


def test_suspects_are_the_sure_disagreements():
    probabilities = np.array([[0.85, 0.15], [0.6, 0.4], [0.01, 0.99], [0.05, 0.95]])
    suspects = find_suspects(probabilities, np.array([1, 1, 1, 0]), np.array([5, 6, 7, 8]), "ab")
    assert suspects == [Suspect(8, "a", "b", 0.95), Suspect(5, "b", "a", 0.85)]
