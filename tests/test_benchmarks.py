import subprocess
import sys

import pytest

pytest.importorskip("resource")

from benchmarks import report
from benchmarks.commands import run_measured


def test_a_programs_peak_is_its_own_and_not_that_of_the_benchmark():
    ballast = b"x" * 400_000_000
    _, small = run_measured([sys.executable, "-c", "pass"])
    _, large = run_measured([sys.executable, "-c", "b'x' * 200_000_000"])
    assert small < 0.1
    assert 0.2 < large < len(ballast) / 1e9


def test_a_program_that_fails_is_not_measured():
    with pytest.raises(subprocess.CalledProcessError):
        run_measured([sys.executable, "-c", "raise SystemExit(2)"])


def test_a_lead_is_over_the_better_peer_on_the_training_sets_that_both_have():
    accuracies = {
        "a default 1": 80,
        "a default 2": 90,
        "a embeddings 1": 70,
        "a embeddings 2": 84,
        "a setfit 1": 77,
        "b default 1": 60,
        "b embeddings 1": 50,
    }
    results = report.by_task({key: {"accuracy": value} for key, value in accuracies.items()})
    assert report.lead(results, "a", "default", ["embeddings"]) == 8
    assert report.lead(results, "a", "default", report.PEERS) == 3
    assert report.lead(results, "b", "default", report.PEERS) is None


@pytest.mark.parametrize(("second", "expected"), [(None, 3), (70, 3), (82, -2)])
def test_setfit_counts_with_the_better_of_its_backbones(second, expected):
    accuracies = {"default": 80, "embeddings": 70, "setfit": 77, "setfit-paraphrase": second}
    results = report.by_task(
        {f"a {name} 1": {"accuracy": value} for name, value in accuracies.items() if value}
    )
    assert report.lead_over_peers(results, "a") == expected


def test_times_are_compared_only_on_the_processor_that_ran_setfit():
    runs = {
        "a default 1": ("fast chip", 10),
        "a default 3": ("slow chip", 30),
        "a default 2": ("slow chip", 20),
        "a fast 1": ("fast chip", 1),
        "a setfit 1": ("slow chip", 90),
    }
    results = report.by_task(
        {key: {"processor": chip, "training, s": seconds} for key, (chip, seconds) in runs.items()}
    )
    times = {name: run["training, s"] for name, run in report.timed(results, "a").items()}
    assert times == {"default": 20, "setfit": 90}


def test_a_variant_is_set_beside_default_on_its_own_training_sets_and_processor():
    runs = {
        "a default 1": (80, "fast chip", 10),
        "a default 2": (60, "slow chip", 20),
        "a setfit 1": (70, "fast chip", 90),
        "a pool 1": (83, "slow chip", 50),
        "b default 1": (40, "slow chip", 5),
    }
    entries = {
        key: {"accuracy": right, "macro-F1": 1, "processor": chip, "training, s": s, "texts/s": 7}
        for key, (right, chip, s) in runs.items()
    }
    _, *rows = report.variant_table(report.by_task(entries), "pool")
    assert rows == [("a", "80.0 (1.0)", "83.0 (1.0)", "+3.0", "20 (7)", "50 (7)")]
