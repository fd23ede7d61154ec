import numpy as np
import pytest
from scipy.special import softmax

from handful.quality import calibration
from handful.quality.estimate import Estimate, Suspect, rank_doubts


def fit_weights(logits, classes, weights=1):
    n_rows, n_views, n_classes = logits.shape
    targets, prior = np.eye(n_classes)[classes], np.array([0.5, 0.35][:n_views])
    return calibration.fit_weights(
        logits, targets, np.ones(n_rows) * weights, prior, np.full(len(prior), 0.21)
    )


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


def test_rows_count_by_their_weight():
    logits, classes = np.tile([[[1.0, 0.0]]], (400, 1, 1)), np.arange(400) % 2
    (weight,) = fit_weights(logits, classes, np.where(classes, 0.5, 1.5))
    assert weight == pytest.approx(np.log(3), abs=0.02)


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
    assert "accuracy: 50%" in Estimate("ab", [[90, 0], [10, 0]]).sentences()[0]


def test_doubts_are_ranked_and_only_sure_disagreements_are_probably_wrong():
    probabilities = np.array([[0.85, 0.15], [0.6, 0.4], [0.01, 0.99], [0.05, 0.95]])
    doubts = rank_doubts(probabilities, np.array([1, 1, 1, 0]), np.array([5, 6, 7, 8]), "ab")
    assert doubts[:2] == [Suspect(8, "a", "b", 0.95), Suspect(5, "b", "a", 0.85)]
    assert [(each.row, each.is_probably_wrong) for each in doubts[1:]] == [(5, 1), (6, 0), (7, 0)]
