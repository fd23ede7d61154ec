import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from scipy.special import softmax

from handful import HandfulError
from handful.quality.audit import Audit
from handful.quality.shares import estimate_shares

LABELS = ["a", "b", "c"]


def simulate(n_rows, shares, skill, seed=0):
    """Classes, and the exact probabilities of a model that takes them to be equally common."""
    random = np.random.default_rng(seed)
    classes = random.choice(len(shares), n_rows, p=shares)
    evidence = skill * np.eye(len(shares))[classes] + random.normal(size=(n_rows, len(shares)))
    return classes, softmax(skill * evidence, axis=1)


def audit_of(classes, rows):
    return Audit(list(rows), [LABELS[each] for each in classes[rows]])


@pytest.mark.parametrize("skill", [0.5, 1.5, 2.5])
def test_a_large_audit_agrees_with_ppi_python(skill):
    classes, probabilities = simulate(100_000, [0.6, 0.3, 0.1], skill)
    found = estimate_shares(probabilities, LABELS, audit_of(classes, range(1_000))).shares
    for column, label in enumerate(LABELS):
        truths, guesses = (classes == column).astype(float), probabilities[:, column]
        given = truths[:1_000], guesses[:1_000], guesses[1_000:]
        low, high = np.ravel(ppi_mean_ci(*given, alpha=0.05))
        assert found[label].share == pytest.approx(ppi_mean_pointestimate(*given)[0], abs=0.003)
        assert np.diff(found[label].interval)[0] == pytest.approx(high - low, rel=0.06)


@pytest.mark.parametrize("skill", [0, 2.5])
def test_intervals_cover_a_share_of_2_percent_with_100_rows(skill):
    classes, probabilities = simulate(3_000, [0.68, 0.3, 0.02], skill)
    random, n_covered = np.random.default_rng(1), 0
    for _ in range(300):
        audit = audit_of(classes, random.choice(len(classes), 100, replace=False))
        low, high = estimate_shares(probabilities, LABELS, audit).shares["c"].interval
        n_covered += low <= (classes == 2).mean() <= high
    assert n_covered >= 0.93 * 300


def test_an_audit_of_every_row_is_a_count():
    classes, probabilities = simulate(50, [0.6, 0.3, 0.1], 1)
    found = estimate_shares(probabilities, LABELS, audit_of(classes, range(50))).shares["b"]
    assert [found.share, *found.interval] == pytest.approx([(classes == 1).mean()] * 3)


def test_without_an_audit_shares_beat_counting_and_have_no_interval():
    true = np.array([0.8, 0.15, 0.05])
    _, probabilities = simulate(5_000, true, 1.5)
    found = estimate_shares(probabilities, LABELS).shares.values()
    counted = np.bincount(probabilities.argmax(1)) / len(probabilities)
    assert abs([x.share for x in found] - true).sum() < 0.7 * abs(counted - true).sum()
    assert {x.interval for x in found} == {None}


def test_each_group_has_its_own_base_and_a_thin_one_is_marked():
    classes, probabilities = simulate(1_000, [0.6, 0.3, 0.1], 2)
    probabilities[-10:] = np.nan
    groups = ["north" if row % 10 else "south" for row in range(1_000)]
    found = estimate_shares(probabilities, LABELS, audit_of(classes, range(200)), groups=groups)
    cells = {name: (x.rows, x.audit_rows, x.thin) for name, x in found.groups.items()}
    assert cells == {"north": (891, 180, False), "south": (99, 20, True)}


def test_the_unsure_rows_do_not_pass_for_an_audit():
    classes, probabilities = simulate(1_000, [0.6, 0.3, 0.1], 2)
    with pytest.raises(HandfulError, match="not a random sample"):
        estimate_shares(
            probabilities, LABELS, audit_of(classes, probabilities.max(1).argsort()[:80])
        )
