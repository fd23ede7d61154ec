"""The page's answers are the saved model's, unless a person has given one."""

import pytest

import handful
from handful.labelling.pool import key_of
from tests.labelling.helpers import FOLDER, answer, answer_next, audit, state, table, work
from tests.processes import wait_for

pytestmark = pytest.mark.usefixtures("released")


def test_the_guess_a_trial_and_the_download_give_the_saved_models_answer(project):
    texts = ["the bird and the soup", "cake and fog", "rain", "we saw the horse again"]
    with project() as page:
        with (FOLDER.parent / "pool.csv").open("a") as file:
            file.writelines(f"99,{text},\n" for text in texts)
        assert "not predicted every text" in page.get("download/coded.csv").text
        page.post("classes/2/merge", json={"into": 1})
        guesses = [page.get("guess", params={"key": key_of({"text": t})}).json() for t in texts]
        trials = [page.post("try", json={"text": text}).json() for text in texts]
        work(page, "predict")
        rows = table(page, "coded")[-len(texts) :]
    model = handful.load(FOLDER / "model", device="cpu")
    expected = ["weather" if label == "weather" else "animal" for label in model.predict(texts)]
    confidences = pytest.approx(model.predict_proba(texts).max(1), abs=1e-5)
    assert guesses == [x["labels"] for x in trials] == [x["scores"][0][:1] for x in trials]
    assert [{1: "animal", 3: "weather"}[label] for (label,) in guesses] == expected
    assert [row["prediction"] for row in rows] == expected
    assert [float(row["confidence"]) for row in rows] == confidences
    assert [each["scores"][0][1] for each in trials] == confidences


def test_the_persons_label_wins_in_the_download(project):
    with project() as page:
        answer_next(page, 100, label=3)
        work(page, "predict")
        for row in table(page, "coded"):
            if own := row["label"] or row["audit_label"]:
                assert (row["prediction"], row["confidence"]) == (own, "")
            else:
                assert float(row["confidence"]) > 0


def test_a_round_that_was_cut_off_after_its_training_is_finished(project):
    with project() as page:
        store = page.app.state.desk.project.store
        store.rounds.start()
        store.database.set_note("round", {"rows": 48, "changes": store.database.note("changes")})
    (FOLDER / "model").rename(FOLDER / ".next-model")
    for _ in range(2):
        with project() as page:
            assert (len(state(page)["rounds"]), bool(state(page)["model"])) == (2, True)
    with project() as page:
        audit(page, 1)
        assert not state(page)["is_model_out_of_date"]
        answer(page, "the cat", 2, revision=1)
        assert state(page)["is_model_out_of_date"]


def test_a_failed_training_says_why(project):
    with project("labelled.csv") as page:
        page.post("jobs/train")
        assert "Training failed. There is no" in wait_for(lambda: state(page)["notice"])
        page.post("classes/1/delete"), page.post("classes/2/delete")
        assert "at least two labels" in page.post("jobs/train").text
