import csv
import functools
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from handful import Classifier
from handful.backbones.pretrained import load_masked_lm
from handful.cli import main
from tests.tiny import LABELS, LEARNS, PROMPTS, QUICK, TEXTS, save_entailment, save_masked_lm

# Tests run side by side, and on tiny models threads only wait. The variables reach every process
# that starts from here, xdist's workers too.
torch.set_num_threads(1)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


@pytest.fixture(scope="session", autouse=True)
def _own_user_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDFUL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HANDFUL_PROJECTS", str(tmp_path_factory.mktemp("projects")))
        patch.setenv("HANDFUL_KEY_FILE", str(tmp_path_factory.mktemp("key") / "key"))
        yield


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A function from a model family to the folder of a tiny masked LM."""

    @functools.cache
    def folder(family="roberta", **options):
        return save_masked_lm(family, tmp_path_factory.mktemp(family), **options)

    return folder


@pytest.fixture(scope="session")
def tiny_entailment(tmp_path_factory):
    """The folder of a tiny entailment model, which knows the statements "is about food." etc."""
    return save_entailment(tmp_path_factory.mktemp("entailment"))


@pytest.fixture
def load_tiny(tiny):
    return lambda *args, **kwargs: load_masked_lm(tiny(*args, **kwargs), torch.device("cpu"))


@pytest.fixture(scope="session")
def make_classifier(tiny):
    """An unfitted classifier on the tiny model, which trains briefly unless told otherwise."""

    def make(settings=None, **arguments):
        defaults = {"model": tiny(pretrained=True), "task": {"prompts": PROMPTS}, "device": "cpu"}
        return Classifier(settings=QUICK | (settings or {}), **defaults | arguments)

    return make


@pytest.fixture(scope="session")
def make_fast(tiny):
    def make(settings=None, **arguments):
        settings = {"encoder": tiny(pretrained=True)} | (settings or {})
        return Classifier(recipe="fast", settings=settings, device="cpu", **arguments)

    return make


@pytest.fixture(scope="session")
def make_blended(make_classifier, tiny):
    """The model that ships: four runs on folds, and the head."""
    settings = LEARNS | {"runs": 4, "encoder": tiny(pretrained=True)}
    return lambda **more: make_classifier(settings | more)


@pytest.fixture(scope="session")
def fitted(make_classifier):
    return make_classifier(LEARNS).fit(TEXTS, LABELS)


@pytest.fixture(scope="session")
def model_folder(fitted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    fitted.save(folder)
    return folder


@pytest.fixture
def no_network(monkeypatch):
    """Makes every look-up and connection fail, and lists the attempts."""
    attempts = []

    def refuse(*args, **_):
        attempts.append(args)
        raise OSError("The network is off")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return attempts


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls of a function from now on, and can press Ctrl-C in one of them."""

    def watch(module, name, interrupt=None):
        made, real = [], getattr(module, name)

        def counted(*arguments):
            made.append(arguments)
            if len(made) == interrupt:
                raise KeyboardInterrupt
            return real(*arguments)

        monkeypatch.setattr(module, name, counted)
        return made

    return watch


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds pool.csv, labelled.csv and task.toml."""
    monkeypatch.chdir(tmp_path)
    with Path("pool.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *((f"{i:03}", t) for i, t in enumerate(TEXTS))])
    with Path("labelled.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(TEXTS, LABELS, strict=True)])
    Path("task.toml").write_text(f"prompts = {PROMPTS}")

    def command(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return command


@pytest.fixture
def train(run, tiny):
    def command(*arguments, status=0, **settings):
        settings = QUICK | settings
        flags = [f"--set={name}={value}" for name, value in settings.items()]
        shared = ["--model", tiny(pretrained=True), "--task", "task.toml", "--device", "cpu"]
        return run("train", *arguments, *shared, *flags, status=status)

    return command


@pytest.fixture
def read_csv():
    def read(path):
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def write_study(run, tiny):
    """Writes a study of labelled.csv on the tiny model, with the given sets and methods."""

    def write(grid, head="", test='test = "labelled.csv"'):
        Path("study.toml").write_text(f"""
            {head}
            [tasks.toy]
            pool = "labelled.csv"
            task = "task.toml"
            {test}
            [settings]
            recipe = "meal"
            model = "{tiny(pretrained=True).as_posix()}"
            learning_rate = 5e-3
            batch_size = 16
            epochs = 1
            frozen_share = 0.5
            {grid}
        """)
        return Path("study.toml")

    return write


@pytest.fixture
def study(run, write_study):
    def command(grid, *flags, status=0, **parts):
        return run("study", write_study(grid, **parts), "--device=cpu", *flags, status=status)

    return command
