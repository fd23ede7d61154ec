import numpy as np
import pytest
from scipy.special import logit

from handful.model.decision import Decision, Prediction


def test_several_labels_are_each_a_yes_or_a_no():
    decision = Decision(("a", "b", "c"), multi_label=True)
    chances = np.array([[0.9, 0.6, 0.2], [0.1, 0.2, 0.3]])
    assert decision.probabilities(logit(chances)) == pytest.approx(chances)
    assert decision.choose(chances).tolist() == [[True, True, False], [False] * 3]
    assert decision.answers(chances) == [Prediction(("a", "b"), 0.432), Prediction((), 0.504)]


def test_none_of_these_differs_from_abstaining_and_from_a_blank_text():
    decision = Decision(("a", "b"), min_confidence=0.8, multi_label=True)
    chances = np.array([[0.1, 0.1], [0.1, 0.6], [np.nan, np.nan]])
    assert decision.answers(chances) == [
        Prediction((), 0.81),
        Prediction(None, 0.54),
        Prediction(None, None),
    ]
    assert not decision.choose(chances).any()
