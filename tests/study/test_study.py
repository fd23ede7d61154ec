import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.baseline import Baseline
from handful import HandfulError
from handful.model.predictions import predict
from handful.selection.signals import Signals
from handful.study import bench
from handful.study.runner import run_study
from handful.study.spec import read_study
from handful.training import trainer
from tests.tiny import LABELS, PROMPTS, SUBJECTS, TARGETS, TEXTS

STUDIES = Path(__file__).parents[2] / "studies"


def results(folder="results/study"):
    return json.loads(Path(folder, "results.json").read_text())


@pytest.mark.slow
def test_ensembles_share_their_runs_and_equal_the_classifier(study, calls, make_classifier):
    runs = calls(trainer, "train_run")
    tables = study("""
        [sets.all]
        files = "labelled.csv"
        [methods]
        one = { runs = 1, trials = 4 }
        logits = { runs = 2, trials = 2 }
        parameters = { runs = 2, trials = 2, ensemble = "parameters" }
    """)
    assert "8 of 8 cells to do: 4 runs." in tables.err
    assert len(runs) == 4
    cells = {(cell["method"], cell["trial"]): cell for cell in results()["cells"]}
    assert cells["one", 1]["mean_confidence"] != cells["one", 2]["mean_confidence"]
    for ensemble in ("logits", "parameters"):
        settings = {"runs": 2, "ensemble": ensemble, "batch_size": 16, "frozen_share": 0.5}
        classifier = make_classifier(settings, recipe="meal").fit(TEXTS, LABELS)
        confidence = classifier.predict_proba(TEXTS).max(1).mean()
        assert cells[ensemble, 1]["accuracy"] == round(classifier.score(TEXTS, LABELS), 4)
        assert cells[ensemble, 1]["mean_confidence"] == pytest.approx(confidence, abs=2e-4)
    written = {path.name for path in Path("results/study").iterdir()}
    assert written == {"finished.json", "results.json", "tables.md", "runs.png"}


@pytest.mark.slow
def test_a_study_goes_on_after_ctrl_c_and_redoes_only_what_changed(study, calls):
    grid = "[sets.k]\nper_class = 2\ncount = 2\n[methods.m]\nruns = 2\n"
    study(grid, "-o", "straight")
    runs = calls(trainer, "train_run", interrupt=4)
    study(grid, status=130)
    assert "Unfinished: 1 of 2" in Path("results/study/tables.md").read_text()
    assert "1 of 2 cells to do" in study(grid).err
    assert (len(runs), results()) == (5, results("straight"))

    more = grid + "[methods.longer]\nruns = 1\nepochs = 2\n"
    assert "2 of 4 cells to do: 2 runs" in study(more, "--dry-run").out
    assert len(runs) == 5


@pytest.mark.slow
def test_strategies_share_the_pools_scores(study, calls):
    scored = calls(Signals, "_score")
    sets = [f'{n} = {{ strategy = "{n}", n = 9, count = 2 }}' for n in ("random", "cal", "ipusd")]
    grid = "\n".join(["[sets]", *sets, "[methods.m]\nruns = 1"])
    tables = study(grid, head='candidates = "all"\nmeasures = true').out
    assert len(scored) == 1
    cells = results()["cells"]
    assert [cell["sets"] for cell in cells] == ["random", "random", "cal", "ipusd", "ipusd"]
    assert "|  | label entropy | diversity | representativeness |" in tables


def test_a_sweep_with_validation_rows(study, calls):
    judged = calls(bench.Bench, "_validate")
    tables = study("""
        [sets.k]
        per_class = 2
        count = 1
        validation = true
        [methods]
        lplm = { recipe = "lplm", epochs = 3, top_k = [1, 4] }
        proto = { recipe = "lplm", verbalizer = "proto" }
    """).out
    setup = judged[0][0]._setup
    assert len(judged) == 3 + 3 + 1
    assert (
        sorted(setup.validation.labels) == sorted(setup.examples.labels) == sorted([*SUBJECTS] * 2)
    )
    assert not set(setup.validation.places) & set(setup.examples.places)
    assert "Label words: lplm top\\_k=4" in tables
    assert Path("results/study/sweep.png").exists()


def test_our_recipes_run_whole_with_a_pool_that_has_no_test_row(study, tiny, monkeypatch):
    pools, models, real = [], [], bench.fit

    def fit(*arguments, pool, **options):
        pools.append({record["text"] for record in pool})
        models.append(real(*arguments, pool=pool, **options))
        return models[-1]

    monkeypatch.setattr(bench, "fit", fit)
    method = f'[methods.m]\nrecipe = "default"\nruns = 2\nencoder = "{tiny().as_posix()}"'
    study(f"[sets.k]\nper_class = 4\ncount = 1\n{method}", head="test_rows = 7", test="")
    (cell,), ((model, report),) = results()["cells"], models
    tested = [row for row, text in enumerate(TEXTS) if text not in pools[0]]
    assert len(tested) == 7
    probabilities = predict(model, [{"text": TEXTS[row]} for row in tested]).probabilities
    right = probabilities.argmax(1) == np.array(TARGETS)[tested]
    assert cell["accuracy"] == round(right.mean(), 4)
    assert cell["mean_confidence"] == round(probabilities.max(1).mean(), 4)
    assert cell["estimated_accuracy"] == report.estimate.to_json()["accuracy"]


@pytest.mark.slow
def test_the_surface_passes_through_the_pretrained_model_and_both_runs(study, tiny, monkeypatch):
    monkeypatch.setattr("handful.study.surface._RANGE", (0, 1))
    method = '[methods.m]\nruns = 1\ntrials = 3\nverbalizer = "manual"'
    study(f'[sets.all]\nfiles = "labelled.csv"\n{method}\n[surface]\npoints = 2')
    surface, accuracies = results()["surface"], [c["accuracy"] for c in results()["cells"]]
    logits = Baseline(tiny(pretrained=True), PROMPTS, list(SUBJECTS)).score(TEXTS)
    loss = -logits.log_softmax(-1)[np.arange(len(TEXTS)), :, TARGETS].mean()
    assert surface["loss"][0][0] == pytest.approx(float(loss), rel=1e-3)
    assert (
        surface["accuracy"][1][0] == min(accuracies) < max(accuracies) == surface["accuracy"][0][1]
    )


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("[methods.m]", r"at least one \[sets"),
        ("[sets.s]\ncount = 2\n[methods.m]", "exactly one of"),
        ('[sets.s]\nstrategy = "ipsud"\n[methods.m]', "Did you mean 'ipusd'"),
        ("[sets.s]\nper_class = 0\n[methods.m]", "per_class must be a whole number"),
        ("[sets.s]\nper_class = true\n[methods.m]", "s.per_class must be a whole number, not"),
        ("[sets.s]\nper_clas = 1\n[methods.m]", r"\[sets\.s\]: Unknown key .* mean 'per_class'"),
        ("[sets.s]\nper_class = 1\nn = 2\n[methods.m]", "n goes with strategy only"),
        ("[sets]\ns = 3\n[methods.m]", r"sets\.s must be a table, not 3"),
        ("[set.s]\nper_class = 1\n[methods.m]", "Did you mean 'sets'"),
        ('[sets.s]\nper_class = 1\n[methods.m]\nsets = "s"', r"methods\.m\.sets must be a list"),
        ("[sets.s]\nper_class = 13\n[methods.m]", "has 12 of"),
        ('[sets.s]\nfiles = "gone*"\n[methods.m]', "No file"),
        ("[sets.s]\nper_class = 1\n[methods.m]\nepoch = 1", "Did you mean 'epochs'"),
        ('[sets.s]\nper_class = 1\n[methods.m]\nsets = ["x"]', "Unknown entry"),
        ("[sets.s]\nper_class = 1\nvalidation = true\n[methods.m]\nfolds = true", "by itself"),
        ("[sets.s]\nper_class = 1\n[methods.m]\n[surface]", "two single runs"),
    ],
)
def test_mistakes_are_named(write_study, grid, message):
    with pytest.raises(HandfulError, match=message):
        run_study(
            read_study(write_study(grid)), Path("out"), dry_run=True, device=None, scheduler=None
        )


def test_texts_that_the_task_ignores_are_no_rows_of_a_study(study):
    Path("task.toml").write_text(f"prompts = {PROMPTS}\nignore = {TEXTS[:1]}")
    assert "has 11 of" in study("[sets.s]\nper_class = 12\n[methods.m]", status=2).err


def test_a_studys_folder_may_not_hold_its_data(study):
    Path("out/.work").mkdir(parents=True)
    Path("pool.csv").rename("out/test.csv")
    grid, test = "[sets.s]\nper_class = 1\n[methods.m]", 'test = "out/test.csv"'
    assert "which is an input" in study(grid, "-o", "out", test=test, status=2).err


def test_a_folder_of_the_users_is_no_output(study):
    assert (
        "no study wrote" in study("[sets.s]\nper_class = 1\n[methods.m]", "-o", ".", status=2).err
    )


@pytest.mark.parametrize(
    "path", [*STUDIES.glob("*.toml"), *STUDIES.glob("claims/*.toml")], ids=lambda path: path.stem
)
def test_the_bundled_studies_have_their_papers_prompts(path):
    grid = read_study(path)
    assert all(method.tasks[task.name].prompts for method in grid.methods for task in grid.tasks)
