"""What a user can see of a model. The release and today's code are both asked through here."""

import contextlib
import json
from pathlib import Path
from unittest.mock import patch

from fastapi.testclient import TestClient

import handful
from handful.cli import main

FROZEN = Path(__file__).resolve().parent / "frozen"


def command(*arguments):
    try:
        main([*map(str, arguments), "--device=cpu"])
    except SystemExit as stop:
        assert not stop.code


def train(case, rows):
    """``case`` has the arguments of ``Classifier``, and the keys of its inputs in ``rows``."""
    pool = rows[case["pool"]] if "pool" in case else None
    classifier = handful.Classifier(**case["arguments"], device="cpu")
    return classifier.fit(rows[case["texts"]], rows[case["labels"]], pool=pool)


def select(case, rows):
    with contextlib.chdir(FROZEN):
        return handful.select(rows["pool"], **case["arguments"], device="cpu")


def answers(model, texts):
    """As JSON, in which the keys of ``words_`` are strings."""
    names = ["words_", "word_history_", "estimate_"] if hasattr(model, "fit") else []
    seen = {name: getattr(model, name) for name in names}
    seen |= {
        "classes_": model.classes_.tolist(),
        "probabilities": model.predict_proba(texts).tolist(),
    }
    return json.loads(json.dumps(seen))


def decisions(model, texts):
    """The same, with the labels that it gives and, if it can tell, how novel the texts are."""
    seen = answers(model, texts) | {"labels": model.predict(texts).tolist()}
    with contextlib.suppress(handful.HandfulError):
        seen["novelty"] = model.novelty(texts).tolist()
    return seen


def raw_scores(folder, texts):
    """What `handful serve` answers, with a test client in place of the web server."""
    request = {"inputs": [[t] if isinstance(t, str) else t for t in texts], "raw_scores": True}
    replies = []

    def ask(server, *_, **__):
        headers = {"Authorization": "Bearer a-secret-of-this-test"}
        with TestClient(server.config.app, "http://127.0.0.1", headers=headers) as client:
            replies.extend(client.post("/predict", json=request).raise_for_status().json())

    with patch("uvicorn.Server.run", ask):
        command("serve", folder, "--port=0", "--token=a-secret-of-this-test")
    return [[each["score"] for each in sorted(row, key=lambda e: e["label"])] for row in replies]
