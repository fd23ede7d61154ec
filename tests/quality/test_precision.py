import numpy as np
import pytest
from mapie.risk_control import BinaryClassificationController

from handful.quality.precision import RISK, find_threshold


def threshold(confidences, right, precision, weights=None):
    weights = np.ones(len(right)) if weights is None else weights
    return find_threshold(confidences, right, weights, precision, n_audited=len(right))


def simulate(n_rows, seed):
    """A calibrated model, whose precision from t up is (1 + t) / 2."""
    random = np.random.default_rng(seed)
    confidences = random.uniform(0.5, 1, n_rows)
    return confidences, random.random(n_rows) < confidences


def test_29_right_answers_show_90_percent_and_28_do_not():
    # 0.9 ** 29 < 0.05 < 0.9 ** 28
    enough, short = (threshold(np.linspace(0.6, 1, n), np.ones(n, bool), 0.9) for n in (29, 28))
    assert enough.min_confidence == 0.6
    assert (short.min_confidence, short.more_rows) == (None, 2)


def test_more_rows_will_not_help_a_model_that_guesses():
    found = threshold(np.linspace(0.6, 1, 200), np.arange(200) % 2 == 0, 0.9)
    assert (found.min_confidence, found.more_rows) == (None, None)


def test_thresholds_keep_their_precision_as_often_as_promised():
    found = [threshold(*simulate(600, seed), 0.85).min_confidence for seed in range(200)]
    precisions = np.array([(1 + each) / 2 for each in found if each is not None])
    assert len(precisions) > 150
    assert (precisions < 0.85).sum() <= RISK * len(found)


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_covers_at_least_what_mapies_grid_does(seed):
    confidences, right = simulate(3_000, seed)
    oracle = BinaryClassificationController(
        lambda x: np.hstack([1 - x, x]), "precision", 0.85, confidence_level=1 - RISK
    ).calibrate(confidences[:, None], right.astype(int))
    theirs = oracle.best_predict_param
    assert theirs - 0.08 < threshold(confidences, right, 0.85).min_confidence <= theirs


def test_rows_that_were_drawn_more_often_count_for_less():
    # Each sure row is ten times as likely to be drawn, which would flatter the lower thresholds.
    found = []
    for seed in range(100):
        confidences, right = simulate(3_000, seed)
        chances = np.where(confidences > 0.85, 0.5, 0.05)
        drawn = np.random.default_rng([seed, 1]).random(3_000) < chances
        given = confidences[drawn], right[drawn], 0.85
        found.append([threshold(*given, x).min_confidence or 1 for x in (1 / chances[drawn], None)])
    weighted, unweighted = ((1 + np.array(found)) / 2 < 0.85).mean(0)
    assert weighted <= RISK < 0.5 < unweighted
