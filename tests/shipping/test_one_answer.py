import json
from pathlib import Path

import pytest

import handful
from tests.processes import client, server, wait_for

pytestmark = pytest.mark.slow

TEXTS = ["the fog", "cat soup, again", "  Rain </s> cafe\u0301 ", "we saw the horse " * 200]


def test_python_predict_serve_and_the_page_agree(run, tiny):
    flags = [
        "--task=task.toml",
        f"--model={tiny(pretrained=True)}",
        f"--set=encoder={tiny('bert', pretrained=True, num_hidden_layers=2)}",
        "--set=epochs=2",
    ]
    with server("label", "labelled.csv", *flags) as (_, address), client(address) as page:

        def trained():
            state = page.get("api/state").json()
            return not state["job"] and state

        page.post("api/jobs/train").raise_for_status()
        state = wait_for(trained)
        assert state["model"], state["notice"]
        names = {each["id"]: each["name"] for each in state["tally"]["classes"]}
        tried = [page.post("api/try", json={"text": text}).json() for text in TEXTS]
    folder = state["model"]
    assert len(list(Path(folder).rglob("config.json"))) > 1  # a blend of two networks
    with server("serve", folder) as (_, address), client(address) as service:
        served = [service.post("predict", json={"inputs": text}).json() for text in TEXTS]
    Path("in.json").write_text(json.dumps([{"text": text} for text in TEXTS]))
    rows = json.loads(run("predict", folder, "in.json", "--probabilities").out)

    model = handful.load(folder, device="cpu")
    for text, row, of_page, of_server in zip(TEXTS, rows, tried, served, strict=True):
        (label,), (probabilities,) = model.predict([text]), model.predict_proba([text])
        expected = pytest.approx(dict(zip(model.classes_, probabilities, strict=True)), abs=1e-5)
        assert label == row["prediction"] == of_server[0]["label"] == names[of_page["labels"][0]]
        assert {name: row[f"probability_{name}"] for name in model.classes_} == expected
        assert {each["label"]: each["score"] for each in of_server} == expected
        assert {names[number]: score for number, score in of_page["scores"]} == expected
