import subprocess
import sys

import pytest

pytest.importorskip("resource")

from benchmarks import report
from benchmarks.commands import run_measured


@pytest.mark.slow
def test_a_programs_peak_is_its_own_and_not_that_of_the_benchmark():
    ballast = b"x" * 400_000_000
    _, small = run_measured([sys.executable, "-c", "pass"])
    _, large = run_measured([sys.executable, "-c", "b'x' * 200_000_000"])
    assert small < 0.1
    assert 0.2 < large < len(ballast) / 1e9


def test_a_program_that_fails_is_not_measured():
    with pytest.raises(subprocess.CalledProcessError):
        run_measured([sys.executable, "-c", "raise SystemExit(2)"])


def test_a_mean_counts_each_task_once_and_needs_them_all():
    runs = {"sst2 fast 1": 80, "sst2 fast 2": 90, "trec fast 1": 65, "agnews fast-pool 1": 0}
    results = {key: {"macro-F1": score} for key, score in runs.items()}
    assert report.cell(results, ["sst2", "trec"], "fast") == "75.0"
    assert report.cell(results, ["sst2", "agnews"], "fast") == ""
