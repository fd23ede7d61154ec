"""One job, through Python, the commands and the page: the same sheet, queue and figures."""

import json

import numpy as np
import pytest

import handful
from tests.cli.job import NEW, figures, read, truth, write
from tests.labelling.conftest import in_process  # noqa: F401
from tests.labelling.helpers import LABELS, answer, audit, listed, opened, table, work

TEXTS = [*NEW[:300], "cat soup, again", "rice in the fog", "lost card", "lost card", "N/A"]
SITES = ["North", "South"] * 152 + ["North"]
TRAINED = 40


def number_of(text):
    return LABELS.index("food" if "card" in text else truth(text)) + 1


def numbers(content):
    """Every key and value of some JSON, in order, to compare within rounding."""
    if isinstance(content, dict):
        return [x for key, value in sorted(content.items()) for x in (key, *numbers(value))]
    if isinstance(content, list | tuple):
        return [x for value in content for x in numbers(value)]
    return [content]


@pytest.mark.usefixtures("in_process")
def test_python_the_commands_and_the_page_do_the_same_job(run, tiny):
    encoder = tiny(pretrained=True)
    write("pool.csv", "text site", zip(TEXTS, SITES, strict=True))
    with opened(encoder=encoder) as page:
        for text in TEXTS[:TRAINED]:
            answer(page, text, number_of(text)).raise_for_status()
        work(page, "train")
        audit(page, 120, number_of)
        labels, sheet = table(page), table(page, "coded", cautious=True)
        of_page = {
            "sheet": [[row["prediction"], row["status"], row["suggestion"]] for row in sheet],
            "queue": listed(page, status="review"),
            "shares": page.get("report", params={"by": "site"}).json()["json"],
            "thresholds": page.post("thresholds", json={"precision": 0.8, "save": False}).json()[
                "json"
            ]["thresholds"],
        }

    write("labels.csv", " ".join(labels[0]), (row.values() for row in labels))
    settings = ["--recipe=fast", f"--set=encoder={encoder}", "--device=cpu"]
    run("train", "labels.csv", "--pool=pool.csv", *settings, "-o", "model")
    given = ["model", "pool.csv", "--labelled=labels.csv"]
    run("predict", *given, "--review=review.csv", "-o", "coded.csv")
    review = sorted(read("review.csv"), key=lambda row: float(row["confidence"]))
    of_commands = {
        "sheet": [[x["prediction"], x["status"], x["suggestion"]] for x in read("coded.csv")],
        "queue": [row["text"] for row in review],
        "shares": figures(run, "shares", *given, "--audit=labels.csv", "--by=site"),
        "thresholds": figures(run, "evaluate", "model", "labels.csv", "--precision=0.8")[
            "thresholds"
        ],
    }

    own, audited = ([row[x] or None for row in labels] for x in ("label", "audit_label"))
    clf = handful.Classifier(recipe="fast", settings={"encoder": encoder}, device="cpu")
    clf.fit(TEXTS[:TRAINED], own[:TRAINED], pool=TEXTS)
    every = [first or second for first, second in zip(own, audited, strict=True)]
    with pytest.warns(handful.HandfulWarning, match="1 blank text"):
        columns = clf.answers(TEXTS, every, review=True)
        cells = (columns[name] for name in ("prediction", "status", "suggestion"))
        of_python = {
            "sheet": [[cell or "" for cell in row] for row in zip(*cells, strict=True)],
            "queue": [TEXTS[row] for row in clf.review(TEXTS, every)],
            "shares": clf.shares(TEXTS, audited, labelled=own, by={"site": SITES}),
            "thresholds": clf.thresholds(TEXTS, audited, precision=0.8),
        }

    assert of_python["queue"]
    assert any(each["min_confidence"] for each in of_python["thresholds"].values())
    for part, expected in json.loads(json.dumps(of_python)).items():
        for other in (of_commands, of_page):
            assert numbers(other[part]) == pytest.approx(numbers(expected), abs=1e-4), part
    confidences = [
        [float(x["confidence"] or "nan") for x in own] for own in (sheet, read("coded.csv"))
    ]
    np.testing.assert_allclose(*confidences, atol=1e-4)
