"""Cheap labels, on texts whose words hint at their class too faintly for a few rows to learn."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from handful import Classifier, HandfulError, HandfulWarning

NAMES = ["billing", "bug", "praise"]
WORDS = np.array(
    ["".join(x) for x in np.random.default_rng(0).choice(list("abcdefghijk"), (360, 6))]
)
make = partial(Classifier, recipe="fast", settings={"encoder": None})


def draw(count, seed):
    """Each text has two of its class's 100 words, and two of 60 that all classes share."""
    generator, classes = np.random.default_rng(seed), np.arange(count) % 3
    own = generator.integers(100, size=(count, 2)) + 100 * classes[:, None]
    words = WORDS[np.hstack([own, generator.integers(300, 360, (count, 2))])]
    return [" ".join(row) for row in words], [NAMES[each] for each in classes]


def flipped(labels, share, seed=0):
    generator = np.random.default_rng(seed)
    return [str(generator.choice(NAMES)) if generator.random() < share else x for x in labels]


TRUSTED, CHEAP, TEST = draw(96, 1), draw(300, 2), draw(300, 3)
NOISY, RANDOM = ((CHEAP[0], flipped(CHEAP[1], share)) for share in (0.25, 1))


@pytest.fixture(scope="module")
def alone():
    return make().fit(*TRUSTED, pool=CHEAP[0]).score(*TEST)


@pytest.mark.slow
def test_good_labels_help_random_ones_do_not_harm_and_each_is_judged(alone):
    both = make().fit(*TRUSTED, weak={"llm": NOISY, "dice": RANDOM})
    assert both.score(*TEST) > alone + 0.15
    assert make().fit(*TRUSTED, weak=RANDOM).score(*TEST) > alone - 0.03
    llm, dice = both.sources_
    assert (llm["name"], llm["rows"], llm["checked"]) == ("llm", 300, 0)
    assert llm["teaches"] > 0.75
    assert dice["say"] == 0 < 0.5 < llm["say"]


def test_the_estimate_rests_on_peoples_labels_alone():
    """The source is consistent, but answers another question, even on the trusted rows."""
    texts = [*CHEAP[0], *TRUSTED[0]]
    rule = [NAMES[sum(word in WORDS[300:320] for word in text.split())] for text in texts]
    classifier = make().fit(*TRUSTED, weak=(texts, rule))
    low, high = classifier.estimate_["interval"]
    assert classifier.estimate_["rows"] == 96
    assert low < classifier.score(*TEST) < high
    (source,) = classifier.sources_
    n_right = sum(a == b for a, b in zip(rule[300:], TRUSTED[1], strict=True))
    assert (source["checked"], source["right"]) == (96, n_right)


def test_a_cheap_label_on_an_audited_text_does_not_flatter_the_audit():
    """Nothing in these texts tells their label, so a model can only know it by heart."""
    letters = np.random.default_rng(4).choice(list("lmnopqrstuvwxyz"), (90, 30))
    texts, truths = ["".join(row) for row in letters], NAMES * 30
    classifier = make().fit(*TRUSTED, weak=([*CHEAP[0], *texts], [*CHEAP[1], *truths]))
    assert classifier.score(texts, truths) < 0.45


@pytest.mark.slow
def test_probabilities_and_missing_labels_equal_plain_labels():
    labels = [None if row % 5 == 0 else label for row, label in enumerate(NOISY[1])]
    matrix = np.array(
        [[np.nan if x is None else float(x == name) for name in NAMES] for x in labels]
    )
    matrix[0, 0] = 0.1  # and no other
    frame = pd.DataFrame(matrix, columns=NAMES)[NAMES[::-1]]
    plain, *others = (
        make().fit(*TRUSTED, weak=(CHEAP[0], each)) for each in (labels, matrix, frame)
    )
    assert plain.sources_[0]["rows"] == 240
    for other in others:
        np.testing.assert_allclose(other.predict_proba(TEST[0]), plain.predict_proba(TEST[0]))


def test_with_no_trusted_row_there_is_a_model_and_no_estimate():
    with pytest.warns(HandfulWarning, match="nothing has checked"):
        classifier = make().fit([], [], weak=NOISY)
    assert classifier.score(*TEST) > 0.65
    assert classifier.estimate_ is classifier.sources_[0]["teaches"] is None


def test_several_labels_a_text():
    def joined(texts, labels):
        rows = list(zip(texts, labels, strict=True))
        pairs = list(zip(rows[::4], rows[1::4], strict=True))
        both = [(f"{a} {b}", [x, y]) for (a, x), (b, y) in pairs]
        return [list(each) for each in zip(*both, *((a, [x]) for a, x in rows[2::2]), strict=True)]

    trusted, cheap, test = (joined(*each) for each in (TRUSTED, CHEAP, TEST))
    taught, plain = (make().fit(*trusted, weak=each) for each in (tuple(cheap), None))
    assert taught.score(*test) > plain.score(*test) + 0.1


def test_a_label_that_the_task_lacks_is_no_label():
    with pytest.warns(HandfulWarning, match="lacks, left out: 'unsure'"):
        classifier = make().fit(*TRUSTED, weak=(CHEAP[0], ["unsure"] * 30 + CHEAP[1][30:]))
    assert classifier.classes_.tolist() == NAMES
    assert classifier.sources_[0]["rows"] == 270


@pytest.mark.parametrize(
    ("weak", "message"),
    [
        ((CHEAP[0], CHEAP[1][1:]), "300 texts and 299 labels"),
        (list(CHEAP), r"weak\[0\] must be a tuple"),
        ((CHEAP[0], np.full((300, 3), 1.5)), "Give numbers from 0 to 1"),
        (TRUSTED, "not counting those that people have labelled"),
    ],
)
def test_what_cannot_teach_is_refused(weak, message):
    with pytest.raises(HandfulError, match=message):
        make().fit(*TRUSTED, weak=weak)


def write(name, header, *columns):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *zip(*columns, strict=True)])


def test_the_command_reads_each_kind_of_file_and_leaves_audited_rows_out(run):
    write("mine.csv", "text label", *TRUSTED)
    write("llm.csv", "text llm_answer llm", NOISY[0], ["", *NOISY[1][1:]], ["smol"] * 300)
    chances = ([0.8 if x == name else 0.1 for x in CHEAP[1]] for name in NAMES)
    write("old.csv", f"text {' '.join(f'probability_{x}' for x in NAMES)}", CHEAP[0], *chances)
    write("rule.csv", "text label audit_label", *RANDOM, ["bug"] * 20 + [""] * 280)
    weak = [f"--weak={name}.csv" for name in ("llm", "old", "rule")]
    out = run("train", "mine.csv", *weak, "--recipe=fast", "--set=encoder=none", "-o", "m").out
    rows = {x.split()[0]: x.split()[1] for x in out.splitlines() if "no row in common" in x}
    assert rows == {"llm.csv": "299", "old.csv": "300", "rule.csv": "280"}
    assert "from 96 held-out rows" in out
