import pytest
from scipy import stats

from handful.study.markdown import render_tables
from handful.study.summary import difference, mean_ranks, spread


def cells(*sets, method="m"):
    return [
        {"task": "t", "sets": "s", "set": i, "method": method, "trial": j, "measures": {}}
        | {"accuracy": points / 100}
        for i, trials in enumerate(sets, start=1)
        for j, points in enumerate(trials, start=1)
    ]


def test_the_two_spreads_by_hand():
    figures = spread(cells([79, 80, 81], [87, 90, 93]))
    assert (figures.mean, figures.over_runs) == pytest.approx((85, 2))
    assert figures.over_sets == pytest.approx(50**0.5)
    assert (spread(cells([80])).over_runs, spread(cells([80])).over_sets) == (None, None)


def test_ranks_are_averaged_over_tasks_and_ties_share():
    assert mean_ranks([[90, 50], [80, 50], [85, 70]]) == [1.75, 2.75, 1.5]


def test_the_gain_is_a_paired_t_interval():
    gain, half = difference(cells([82], [91], [76]), cells([80], [90], [70]))
    expected = stats.ttest_rel([82, 91, 76], [80, 90, 70]).confidence_interval()
    assert (gain - half, gain + half) == pytest.approx(tuple(expected))


def test_a_single_set_is_compared_with_the_mean_of_several():
    def two_tasks(first, second):
        return first + [row | {"task": "u"} for row in second]

    ours, theirs = (
        two_tasks(cells([82]), cells([61])),
        two_tasks(cells([90], [70]), cells([50], [60])),
    )
    gain, half = difference(ours, theirs)
    expected = stats.ttest_rel([82, 61], [80, 55]).confidence_interval()
    assert (gain - half, gain + half) == pytest.approx(tuple(expected))


def test_a_table_shows_names_as_text_and_says_if_it_is_unfinished():
    rows = cells([80, 82], [90, 92], method="a|b") + cells([70, 70], [80, 80], method="c")
    tables = render_tables("T", rows, 9)
    assert r"| a\|b | 86.0 (r 1.4, s 7.1) | 86.0 (r 1.4, s 7.1) | 1.0 |  |" in tables
    assert "| 2.0 | -11.0 ± 0.0 |" in tables
    assert "Unfinished: 8 of 9" in tables


def test_an_unfinished_study_compares_measures_on_the_same_tasks():
    rows = [
        cells([80])[0] | {"sets": sets, "task": task, "measures": {"diversity": value}}
        for sets, task, value in [("a", "t", 1), ("b", "t", 2), ("a", "u", 9)]
    ]
    assert "| a | 1.00 |\n| b | 2.00 |" in render_tables("T", rows, 4)
