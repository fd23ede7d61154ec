import pytest

from benchmarks.careless import HABITS, simulate

pytestmark = pytest.mark.slow


def test_careless_use_is_refused_or_keeps_the_promises():
    found = simulate(120)
    assert set(found) == {"all", *HABITS}
    whole = found["all"]
    assert min(whole["shares hold"], whole["accuracy holds"]) >= 93
    assert whole["thresholds broken"] <= 5
    # Refusing everything, or never finding a threshold, would keep the promises too.
    assert max(whole["shares refused"], whole["evaluate refused"]) < 40
    assert whole["thresholds found"] > 10
