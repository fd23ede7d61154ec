"""What is declared, what is pinned, and what scripts/install.py does where the pins fail."""

import subprocess
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import install

PROJECT = tomllib.loads((install.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def test_every_dependency_is_pinned_within_its_bounds():
    lines = (install.ROOT / "constraints.txt").read_text("utf-8").splitlines()[1:]
    pins = {canonicalize_name(name): pin for name, pin in (line.split("==") for line in lines)}
    declared = [*PROJECT["dependencies"], *(x for extra in EXTRAS.values() for x in extra)]
    for each in map(Requirement, declared):
        if each.name != "handful":
            assert pins[canonicalize_name(each.name)] in each.specifier, each


def test_the_tests_are_given_every_extra():
    assert "handful[all]" in EXTRAS["dev"]
    assert Requirement(*EXTRAS["all"]).extras == EXTRAS.keys() - {"all", "dev"}


@pytest.fixture
def pips(monkeypatch, tmp_path):
    """Whether each call of pip was pinned, on a platform where the pins have no wheels."""
    pinned = []

    def run(words, **_):
        if "pip" not in words:
            return SimpleNamespace(returncode=0)
        pinned.append("--constraint=constraints.txt" in words)
        return SimpleNamespace(returncode=int(pinned[-1]))

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr(install, "_RECORD", tmp_path / "installed")
    monkeypatch.delenv("CI", raising=False)
    return pinned


def test_the_quick_start_does_without_pins_that_have_no_wheels(pips):
    assert not install.is_installed()
    install.install()
    assert pips == [True, False]
    assert (install.is_installed(), install.is_installed("dev")) == (True, False)


def test_ci_does_not(pips, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(SystemExit):
        install.install("dev")
    assert (pips, install.is_installed("dev")) == ([True], False)
