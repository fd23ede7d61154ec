from dataclasses import replace

import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from scipy.special import softmax
from statsmodels.stats.proportion import confint_proportions_2indep

from handful import HandfulError
from handful.audits.audit import Audit
from handful.figures.shares import find_shares
from handful.model.decision import Decision
from handful.model.predictions import Predictions
from handful.tables.groups import Groups

LABELS = ["a", "b", "c"]


def simulate(n_rows, shares, skill, seed=0):
    """Classes, and the exact probabilities of a model that takes them to be equally common."""
    random = np.random.default_rng(seed)
    classes = random.choice(len(shares), n_rows, p=shares)
    evidence = skill * np.eye(len(shares))[classes] + random.normal(size=(n_rows, len(shares)))
    return classes, softmax(skill * evidence, axis=1)


def audit_of(classes, rows):
    return Audit.of(rows, [LABELS[each] for each in classes[rows]], len(rows) / len(classes))


def shares_of(probabilities, audit, **more):
    return find_shares(Predictions(Decision(tuple(LABELS)), probabilities), audit, **more)


@pytest.mark.parametrize("skill", [0.5, 1.5, 2.5])
def test_a_large_audit_agrees_with_ppi_python(skill):
    classes, probabilities = simulate(100_000, [0.6, 0.3, 0.1], skill)
    found = shares_of(probabilities, audit_of(classes, range(1_000))).shares
    for column, label in enumerate(LABELS):
        truths, guesses = (classes == column).astype(float), probabilities[:, column]
        given = truths[:1_000], guesses[:1_000], guesses[1_000:]
        low, high = np.ravel(ppi_mean_ci(*given, alpha=0.05))
        assert found[label].share == pytest.approx(ppi_mean_pointestimate(*given)[0], abs=0.003)
        assert np.diff(found[label].interval)[0] == pytest.approx(high - low, rel=0.06)


@pytest.mark.parametrize("skill", [0, 2.5])
@pytest.mark.slow
def test_intervals_cover_a_share_of_2_percent_with_100_rows(skill):
    classes, probabilities = simulate(3_000, [0.68, 0.3, 0.02], skill)
    random, n_covered = np.random.default_rng(1), 0
    for _ in range(300):
        audit = audit_of(classes, random.choice(len(classes), 100, replace=False))
        low, high = shares_of(probabilities, audit).shares["c"].interval
        n_covered += low <= (classes == 2).mean() <= high
    assert n_covered >= 0.93 * 300


def test_an_audit_of_every_row_is_a_count():
    classes, probabilities = simulate(50, [0.6, 0.3, 0.1], 1)
    found = shares_of(probabilities, audit_of(classes, range(50))).shares["b"]
    assert [found.share, *found.interval] == pytest.approx([(classes == 1).mean()] * 3)


def test_each_group_has_its_own_base_and_a_thin_one_is_marked():
    classes, probabilities = simulate(1_000, [0.6, 0.3, 0.1], 2)
    probabilities[-10:] = np.nan
    by = {"site": Groups(["north" if row % 10 else "south" for row in range(1_000)], False)}
    found = shares_of(probabilities, audit_of(classes, range(200)), by=by)
    cells = {name: (x.rows, x.audit_rows, x.thin) for name, x in found.groups.items()}
    assert cells == {"north": (891, 180, False), "south": (99, 20, True)}


def test_the_unsure_rows_do_not_pass_for_an_audit():
    classes, probabilities = simulate(1_000, [0.6, 0.3, 0.1], 2)
    own = replace(audit_of(classes, probabilities.max(1).argsort()[:80]), is_recorded=False)
    with pytest.raises(HandfulError, match="not a random sample"):
        shares_of(probabilities, own)


@pytest.mark.slow
def test_files_that_were_audited_at_400_and_50_rows_are_covered():
    classes, probabilities = (
        np.concatenate(each)
        for each in zip(
            simulate(2_000, [0.6, 0.3, 0.1], 2.5),
            simulate(2_000, [0.3, 0.3, 0.4], 0.7),
            strict=True,
        )
    )
    random, n_covered = np.random.default_rng(1), 0
    for _ in range(300):
        rows = np.hstack([random.permutation(2_000)[:400], 2_000 + random.permutation(2_000)[:50]])
        audit = Audit.of(rows, [LABELS[x] for x in classes[rows]], [0.2] * 400 + [0.025] * 50)
        low, high = shares_of(probabilities, audit).shares["c"].interval
        n_covered += low <= (classes == 2).mean() <= high
    assert n_covered >= 0.93 * 300


MONTHS = {"date": Groups(["2026-01"] * 400 + ["2026-02"] * 400, True)}


def test_where_every_row_is_audited_a_change_has_newcombes_interval():
    classes = np.hstack([simulate(400, x, 1)[0] for x in ([0.6, 0.3, 0.1], [0.5, 0.3, 0.2])])
    found = shares_of(np.full((800, 3), 1 / 3), audit_of(classes, range(800)), by=MONTHS)
    for column, change in enumerate(found.changes):
        before, after = (classes.reshape(2, 400) == column).sum(1)
        expected = confint_proportions_2indep(after, 400, before, 400, method="newcomb")
        assert change.difference == pytest.approx((after - before) / 400)
        assert change.interval == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_a_model_whose_errors_differ_by_month_makes_no_change_real():
    n_alarms = 0
    for seed in range(100):
        classes, probabilities = simulate(800, [0.6, 0.3, 0.1], 2, seed)
        probabilities[400:] = softmax(np.log(probabilities[400:]) + np.array([0, 0, 4]), axis=1)
        counted = shares_of(probabilities, None, by=MONTHS).changes[2]
        assert (counted.difference > 0.1, counted.significant) == (True, False)
        audit = audit_of(classes, np.random.default_rng(seed).permutation(800)[:160])
        n_alarms += any(x.significant for x in shares_of(probabilities, audit, by=MONTHS).changes)
    assert n_alarms <= 5


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.slow
def test_rows_that_are_searched_out_after_the_audit_do_not_count_twice(trained):
    n_covered = 0
    for seed in range(100):
        classes, probabilities = simulate(1_000, [0.6, 0.3, 0.1], 1.5, seed)
        random = np.random.default_rng(seed)
        audit = audit_of(classes, random.permutation(1_000)[:100])
        found = (classes == 2) & (random.random(1_000) < 0.8)
        found[audit.rows] = False
        probabilities[found & trained] = [0, 0, 1]
        predictions = Predictions(Decision(tuple(LABELS)), probabilities, seen=found & trained)
        known = ["c" if each else None for each in found]
        low, high = find_shares(predictions, audit, known=known).shares["c"].interval
        assert low >= found.mean()
        n_covered += low <= (classes == 2).mean() <= high
    assert n_covered >= 93


def test_labels_from_before_the_audit_narrow_its_intervals():
    classes, probabilities = simulate(1_000, [0.6, 0.3, 0.1], 1)
    audit = audit_of(classes, range(0, 1_000, 5))
    known = [LABELS[each] for each in classes[:600]] + [None] * 400
    alone, with_known = (shares_of(probabilities, audit, known=x).shares for x in (None, known))
    assert np.diff(with_known["a"].interval) < 0.7 * np.diff(alone["a"].interval)
