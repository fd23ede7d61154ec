import subprocess
import sys

import pytest

pytest.importorskip("resource")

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
