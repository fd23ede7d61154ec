import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import handful
from handful.explaining.explainer import Explainer, because_cells
from handful.model.decision import Decision
from handful.model.predictions import predict_rows
from handful.model.predictor import Outputs
from handful.records import Examples
from tests.release.observing import FROZEN
from tests.tiny import LABELS, SUBJECTS, TEXTS


class Keywords:
    """A model whose reasons are known: each keyword that a text holds adds to its logits."""

    has_novelty = False

    def __init__(self, weights, bias=0, **decision):
        self.weights, self.bias, self.n_read = weights, bias, 0
        self.labels = tuple("abcde"[: len(next(iter(weights.values())))])
        self.decision = Decision(self.labels, **decision)

    def outputs(self, records, _):
        self.n_read += len(records)
        texts = [" ".join(each.values()).lower() for each in records]
        holds = np.array([[word in text for word in self.weights] for text in texts])
        logits = holds @ np.array(list(self.weights.values()), float) + self.bias
        return Outputs(logits, np.full(len(texts), np.nan), 0)


def as_records(texts):
    return [{"text": text} for text in texts]


def because(model, *texts):
    return [each.because for each in Explainer(model).explain(as_records(texts))]


def test_words_come_by_strength_and_only_if_they_support_the_answer():
    model = Keywords({"refund": [4, 0], "twice": [2, 0], "please": [0.5, 0], "crash": [0, 1]})
    assert because(model, "Please: twice a crash, so REFUND!", "a crash", "nothing known") == [
        ["REFUND", "twice"],
        ["crash"],
        [],
    ]


def test_a_repeated_word_is_removed_everywhere_and_a_lone_word_is_the_reason():
    model = Keywords({"refund": [0, 4]})
    assert because(model, "Refund, refund now", "hello", "N/A", "") == [
        ["Refund"],
        ["hello"],
        [],
        [],
    ]


def test_both_texts_of_a_pair_are_searched():
    model = Keywords({"refund": [0, 4], "never": [0, 2]})
    (found,) = Explainer(model).explain([{"text": "I never did", "text_pair": "a refund"}])
    assert found.because == ["refund", "never"]


def test_each_of_several_labels_gets_its_word_and_so_does_none():
    weights = {word: 9 * row for word, row in zip("vwxy", np.eye(4), strict=True)}
    weights |= {"k": [20, 0, 0, 0], "q": [15, 0, 0, 0], "joke": [-20] * 4}
    model = Keywords(weights, -3, multi_label=True)
    assert because(model, "k q v w x y", "joke w", "k q and w") == [
        ["k", "w", "x", "y"],
        ["joke"],
        ["k", "w", "q"],
    ]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("这个东西坏了，我要退款，请尽快处理", "退款"),
        ("このアプリはすぐクラッシュします", "クラッシュ"),
        ("好，退，谢谢", "退"),
        ("ฉันต้องการเงินคืนตอนนี้เลย", "เงินคืน"),
        ("मुझे पैसे वापस चाहिए", "पैसे"),
        ("환불 해 주세요", "환불"),
        ("it doesn't work", "doesn't"),
        ("well done 😡 really", "😡"),
    ],
)
def test_any_script_has_words(text, word):
    ((found,),) = because(Keywords({word: [0, 4]}), text)
    assert found in text
    assert word in found
    assert len(found) <= len(word) + 8  # a piece that holds a part of it breaks it too


@pytest.mark.parametrize("n_words", [25, 300, 200_000])
@pytest.mark.parametrize("gap", [" ", ""])
def test_a_long_text_takes_at_most_100_predictions(n_words, gap):
    generator = random.Random(0)
    words = [f"w{n}" if gap else chr(generator.randrange(0x5000, 0x8000)) for n in range(n_words)]
    words.insert(n_words - 20, word := "refund" if gap else "退钱")
    model = Keywords({word: [0, 4]})
    ((found,),) = because(model, gap.join(words))
    assert word in found
    assert model.n_read <= 100


def test_a_planted_shortcut_is_found_in_the_texts_that_it_decides(make_fast):
    planted = [f"{text} urgent" for text in TEXTS[12::2]]
    model = make_fast().fit([*TEXTS, *planted], [*LABELS, *["animal"] * len(planted)])
    plain = [f"we saw the {x} again" for x in SUBJECTS["food"] + SUBJECTS["weather"]]
    pairs = [(x, x.replace(at, f"urgent {at}")) for x in plain for at in ("we", "the", "again")]
    before, after = map(model.predict, map(list, zip(*pairs, strict=True)))
    decided = [x for (_, x), a, b in zip(pairs, before, after, strict=True) if a != b == "animal"]
    assert len(decided) >= 10
    assert np.mean(["urgent" in x for x in because(model._predictor(), *decided)]) >= 0.9


def test_similarity_is_tf_idf_and_the_overlap_of_the_answers():
    texts = ["the refund is late", "it crashed at the start", "late again, again", "a refund"]
    model = Keywords({"refund": [np.log(3), 0]})  # 3/4 and 1/4, or else halves
    labelled = Examples(as_records([*texts, "-"]), list("abbab"), {}, [""] * 5)
    found, blank = Explainer(model, labelled).explain(as_records(["The refund  is late", ""]))
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    cosines = ((rows := vectors.fit_transform(texts)) @ rows[0].T).toarray()[:, 0]
    expected = 0.75 * cosines + 0.25 * np.array([1, 0.75 / 1.25, 0.75 / 1.25, 1])
    assert found.to_json()["similar"] == [
        {"text": texts[row], "label": "abba"[row], "similarity": pytest.approx(each, abs=2e-3)}
        for each, row in sorted(zip(expected[1:], [1, 2, 3], strict=True), reverse=True)
    ]
    assert blank.to_json() == {"because": [], "similar": []}


def test_an_export_gives_a_sheets_columns():
    model = handful.load(FROZEN / "models" / "export")._predictor()
    explainer = Explainer(model, Examples(as_records(TEXTS), LABELS, {}, LABELS))
    records = as_records(["we saw the fog", "N/A"])
    words, blank = because_cells(model, records)
    assert (words.split("; ")[0], blank) == ("fog", None)
    assert explainer.similar_columns(records, predict_rows(model, records)) == {
        "similar": ["we saw the fog today", None],
        "similar_answer": ["weather", None],
    }
