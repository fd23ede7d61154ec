import itertools
from pathlib import Path

import pytest

from handful.model.predictor import CHUNK_ROWS
from handful.model.trained import Model
from handful.training import trainer
from tests.tiny import TEXTS


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("flags", ["--recipe=default", "--recipe=lplm", "--set=verbalizer=proto"])
@pytest.mark.slow
def test_train_goes_on_after_ctrl_c_to_the_same_model(train, calls, flags):
    train("labelled.csv", flags, "-o", "straight", runs=3)
    runs = calls(trainer, "train_run", interrupt=3)
    stopped = train("labelled.csv", flags, "-o", "model", runs=3, status=130)
    assert "Repeat the command" in stopped.err
    assert not Path("model").exists()

    again = train("labelled.csv", flags, "-o", "model", runs=3)
    assert "Reusing 2 finished runs" in again.err
    assert len(runs) == 4
    assert contents("model") == contents("straight")
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("change", ["label", "setting", "seed"])
def test_stale_runs_are_not_reused(train, calls, change):
    runs = calls(trainer, "train_run", interrupt=2)
    train("labelled.csv", "-o", "model", runs=2, status=130)
    if change == "label":
        table = Path("labelled.csv")
        table.write_text(table.read_text().replace("the cat,animal", "the cat,food"))
    flags = {"setting": ["--set", "batch_size=8"], "seed": ["--seed", 1]}.get(change, [])
    assert "not reused" in train("labelled.csv", "-o", "model", *flags, runs=2).err
    assert len(runs) == 4


@pytest.fixture
def many(run):
    """Three chunks of texts."""
    texts = itertools.islice(itertools.product(TEXTS, TEXTS), 2 * CHUNK_ROWS + 100)
    Path("many.csv").write_text("text\n" + "".join(f"{a} {b}\n" for a, b in texts))
    return Path("many.csv")


def test_predict_goes_on_after_ctrl_c_and_a_torn_write(run, model_folder, many, calls):
    run("predict", model_folder, many, "-o", "straight.csv")
    chunks = calls(Model, "outputs", interrupt=4)
    run("predict", model_folder, many, "-o", "out.csv", status=130)
    assert not Path("out.csv").exists()
    (journal,) = Path(".out.csv.work").glob("*/*")
    journal.write_bytes(journal.read_bytes()[:-5])

    assert "first 512 rows" in run("predict", model_folder, many, "-o", "out.csv").err
    assert [len(records) for _, records, *_ in chunks[4:]] == [1, 512, 100]  # a probe comes first
    assert Path("out.csv").read_bytes() == Path("straight.csv").read_bytes()


@pytest.mark.parametrize("change", ["texts", "model"])
def test_stale_predictions_are_not_reused(run, train, many, calls, change):
    train("labelled.csv", "-o", "model")
    chunks = calls(Model, "outputs", interrupt=3)
    run("predict", "model", many, "-o", "out.csv", status=130)
    if change == "texts":
        many.write_text(many.read_text().replace("cat", "fog"))
    else:
        train("labelled.csv", "-o", "model", "--force", "--seed", 1)
    assert "not reused" in run("predict", "model", many, "-o", "out.csv").err
    assert len(chunks) == 3 + 4
