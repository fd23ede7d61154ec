import json
from pathlib import Path

import pytest

import handful
from tests.shipping.test_server import connect
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.slow

ODD = ["the fog", "cat soup, again", "  Rain </s> cafe\u0301 ", "we saw the horse " * 200]


def test_python_predict_and_serve_give_one_answer_and_one_explanation(run, make_blended, tiny):
    encoder = tiny("bert", pretrained=True, num_hidden_layers=2)
    make_blended(epochs=2, encoder=encoder).fit(TEXTS, LABELS).save("model")
    assert len(list(Path("model").rglob("config.json"))) > 1  # a blend of two networks
    Path("in.json").write_text(json.dumps([{"text": text} for text in ODD]))
    rows = json.loads(run("predict", "model", "in.json", "--probabilities", "--explain").out)

    model = handful.load("model", device="cpu")
    service = connect(model)
    for text, row in zip(ODD, rows, strict=True):
        served = service.post("/predict", json={"inputs": text, "explain": True}).json()
        (label,), (probabilities,) = model.predict([text]), model.predict_proba([text])
        expected = pytest.approx(dict(zip(model.classes_, probabilities, strict=True)), abs=1e-5)
        assert label == row["prediction"] == served[0]["label"]
        assert {name: row[f"probability_{name}"] for name in model.classes_} == expected
        assert {each["label"]: each["score"] for each in served} == expected
        because = model.explain([text])[0]["because"]
        assert because == row["because"].split("; ") == served[0]["because"]
