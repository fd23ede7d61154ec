"""What users stored with earlier releases still opens, and their seeds still give their results."""

import json
import shutil

import numpy as np
import pytest

import handful
from tests.release import observing
from tests.release.observing import FROZEN


def read(name):
    return json.loads((FROZEN / f"{name}.json").read_bytes())


def cases(name):
    return pytest.mark.parametrize("case", [pytest.param(v, id=k) for k, v in read(name).items()])


ROWS, MODELS = read("rows"), read("models")


def assert_same_answers(model, case, tolerance):
    seen, expected = observing.answers(model, ROWS[case["questions"]]), case["expected"]
    np.testing.assert_allclose(seen["probabilities"], expected["probabilities"], atol=tolerance)
    for name in ("classes_", "words_", "word_history_"):
        assert repr(seen.get(name)) == repr(expected.get(name))  # repr tells 2 from 2.0
    if estimate := expected.get("estimate_"):  # later releases may say more
        assert seen["estimate_"]["interval"] == pytest.approx(estimate["interval"])
        rest = estimate.keys() - {"interval"}
        assert {key: seen["estimate_"][key] for key in rest} == {key: estimate[key] for key in rest}
    else:
        assert seen.get("estimate_") is None


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_its_answers(name, no_network):
    model = handful.load(FROZEN / "models" / name, device="cpu")
    assert_same_answers(model, MODELS[name], 0.02 if name == "export" else 1e-4)  # int8


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_serves_its_raw_scores(name):
    scores = observing.raw_scores(FROZEN / "models" / name, ROWS[MODELS[name]["questions"]])
    expected = MODELS[name]["expected"]["raw_scores"]
    np.testing.assert_allclose(scores, expected, atol=0.05 if name == "export" else 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"export"}))
def test_a_saved_model_can_be_saved_again(name, tmp_path):
    handful.load(FROZEN / "models" / name, device="cpu").save(tmp_path / "again")
    assert_same_answers(handful.load(tmp_path / "again", device="cpu"), MODELS[name], 1e-4)


@pytest.mark.filterwarnings("ignore:No prediction for")
@pytest.mark.parametrize("name", read("43873e1/answers"))
def test_a_folder_of_format_2_gives_its_answers_and_can_be_saved_again(name, tmp_path):
    case, models = read("43873e1/answers")[name], [handful.load(FROZEN / "43873e1" / name)]
    if not (is_export := name.startswith("export")):
        models[0].save(tmp_path / "again")
        models.append(handful.load(tmp_path / "again"))
    for model in models:
        seen, expected = observing.decisions(model, case["questions"]), dict(case["expected"])
        assert seen.keys() == expected.keys()
        for key in expected.keys() & {"probabilities", "novelty"}:
            np.testing.assert_allclose(
                seen[key], expected.pop(key), atol=0.02 if is_export else 1e-4
            )
        for key, value in (expected.pop("estimate_", None) or {}).items():
            is_interval = key.endswith("interval")
            assert seen["estimate_"][key] == (pytest.approx(value) if is_interval else value)
        assert {key: seen[key] for key in expected} == expected


@pytest.mark.slow
@cases("training-papers")
def test_the_papers_methods_give_the_same_model_for_a_seed(case, monkeypatch):
    monkeypatch.chdir(FROZEN)
    assert_same_answers(observing.train(case, ROWS), case, 2e-3)


@cases("picks")
def test_a_strategy_picks_the_same_rows(case):
    assert observing.select(case, ROWS) == case["expected"]


def test_a_finished_study_is_not_done_again(tmp_path, monkeypatch):
    """The backbones are left behind, so any training or scoring would fail."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "finished").mkdir()
    for name in ("study.toml", "task.toml", "labelled.csv", "finished/finished.json"):
        shutil.copy(FROZEN / name, name)
    observing.command("study", "study.toml", "--output=finished")
    for name in ("finished", "results"):
        written = json.loads((tmp_path / "finished" / f"{name}.json").read_bytes())
        assert written == read(f"finished/{name}")
