import math
from types import SimpleNamespace

import pytest
import torch

from handful import HandfulError
from handful.tables import read_task
from handful.verbalizers.contrast import contrast
from handful.verbalizers.lplm import vote
from handful.verbalizers.manual import manual_words
from handful.verbalizers.search import search
from handful.verbalizers.vectors import ProtoVerbalizer, SoftVerbalizer
from handful.verbalizers.words import WordVerbalizer
from tests.tiny import make_tokenizer


class FiveTokens:
    all_special_ids = (0,)

    def __len__(self):
        return 5


# A model whose features are its logits.
LM = SimpleNamespace(
    tokenizer=FiveTokens(),
    word_logits=lambda features, ids=slice(None): features[:, ids],
)
WORDS = [{1: 0.75, 2: 0.25}, {3: 1.0}]


def test_equation_5_on_probabilities():
    probabilities = torch.tensor([[0.2, 0.4, 0.2, 0.15, 0.05]])
    scores = WordVerbalizer(WORDS, "probabilities")(LM, probabilities.log() + 7).softmax(1)
    assert scores[0].tolist() == pytest.approx([0.35 / 0.5, 0.15 / 0.5])


def test_equation_5_on_logits():
    scores = WordVerbalizer(WORDS, "logits")(LM, torch.tensor([[9.0, 4.0, -8.0, 2.0, 9.0]]))
    assert scores.tolist() == [[1.0, 2.0]]


@pytest.mark.parametrize(
    ("top_k", "expected"),
    [(1, [{2: 1.0}, {4: 1.0}]), (2, [{2: 0.6, 1: 0.4}, {4: 0.875, 3: 0.125}])],
)
def test_the_vote_by_hand(top_k, expected):
    first = torch.tensor([[0.5, 0.35, 0.05, 0.05, 0.05], [0.1, 0.05, 0.05, 0.1, 0.7]])
    second = torch.tensor([[0.3, 0.05, 0.55, 0.05, 0.05], [0.2, 0.2, 0.2, 0.2, 0.2]])
    ballots = [(first.log(), torch.tensor([0, 1])), (second.log() + 3, torch.tensor([0, 2]))]
    elected = vote(LM, ballots, {0, 1}, top_k)
    assert elected == {0: pytest.approx(expected[0]), 1: pytest.approx(expected[1])}


def test_a_vote_on_nan_is_a_divergence():
    with pytest.raises(FloatingPointError):
        vote(LM, [(torch.full((1, 5), math.nan), torch.tensor([0]))], {0}, 2)


def test_the_contrast_by_hand():
    # Word 1 is the likeliest in both classes, and class 1 has all its logits 10 higher.
    first = torch.tensor([[50.0, 9, 8, 2, 0], [0, 9, 4, 2, 0]])
    second = torch.tensor([[10.0, 19, 10, 10, 18]])
    ballots = [(first, torch.tensor([0, 0])), (second, torch.tensor([1]))]
    given = [{1: 1.0}, {1: 0.5, 4: 0.5}, {3: 1.0}]
    # Class 0 leads on words 1 to 4 by 0, 3, 1 and -4. Class 2 has no rows.
    words = contrast(LM, ballots, given, {0: 1, 1: 0.2, 2: 1}, top_k=3)
    assert words == [{2: 0.75, 3: 0.25}, pytest.approx({1: 0.4, 4: 0.6}), {3: 1.0}]
    assert contrast(LM, ballots, given, {0: 1}, top_k=1) == [{2: 1.0}, *given[1:]]


def test_one_class_has_nothing_to_contrast_with():
    ballots = [(torch.tensor([[0.0, 1, 2, 3, 4]]), torch.tensor([0]))]
    assert contrast(LM, ballots, WORDS, {0: 1}, top_k=2) == WORDS


def test_the_mean_of_verbalizers():
    mean = WordVerbalizer.mean([WordVerbalizer(WORDS), WordVerbalizer([{1: 1.0}, {4: 1.0}])])
    assert mean.words == [{1: 0.875, 2: 0.125}, {3: 0.5, 4: 0.5}]


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_words_and_their_pieces_count_equally(kind):
    tokenizer = make_tokenizer(kind)
    task = read_task({"labels": {"card_lost": {}, "x": {"words": ["cat", "not urgent"]}}})
    spelled = [
        {tokenizer.decode([token]).strip(): weight for token, weight in words.items()}
        for words in manual_words(tokenizer, task).words
    ]
    assert spelled == [{"card": 0.5, "lost": 0.5}, {"cat": 0.5, "not": 0.25, "urgent": 0.25}]


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_names_that_cannot_tell_classes_apart_are_marked(kind):
    labels = ["urgent", "not urgent", "C17", "請求", "cat dog", "dog cat"]
    manual = manual_words(make_tokenizer(kind), read_task({"labels": labels}))
    assert manual.telling == [True, True, False, False, False, False]


def test_a_given_word_outside_the_vocabulary_is_refused():
    task = read_task({"labels": {"a": {"words": ["請求"]}, "b": {}}})
    with pytest.raises(HandfulError, match="cannot spell '請求'"):
        manual_words(make_tokenizer("wordpiece"), task)


def test_the_search_takes_the_telling_word_and_not_the_likeliest(monkeypatch):
    probabilities = torch.tensor([[0.3, 0.5, 0.15, 0.04, 0.01], [0.001, 0.6, 0.1, 0.298, 0.001]])
    batches = [(probabilities.log(), torch.tensor([0, 1]))]
    # For class 0, the odds of words 1 to 4 are 0.67, 1.6, 0.098 and 10 times the other class's.
    assert search(LM, batches, 2) == {0: {4: 0.5, 2: 0.5}, 1: {3: 0.5, 1: 0.5}}
    monkeypatch.setattr("handful.verbalizers.search.SHORTLIST", 2)
    assert search(LM, batches, 1) == {0: {2: 1.0}, 1: {3: 1.0}}


def test_prototypes_score_by_cosine_and_their_loss_by_hand():
    verbalizer = ProtoVerbalizer(torch.eye(2), 3 * torch.eye(2))
    assert verbalizer(LM, torch.tensor([[3.0, 4.0]]))[0].tolist() == pytest.approx([0.6, 0.8])
    states, targets = torch.tensor([[2.0, 0], [5, 0], [0, 1]]), torch.tensor([0, 0, 1])
    against_one, against_two = (-math.log(math.e / (math.e + n)) for n in (1, 2))
    expected = (against_one + against_one + against_one + against_two) / 2
    assert float(verbalizer.loss(states, targets)) == pytest.approx(expected)


def test_the_mean_of_soft_verbalizers():
    mean = SoftVerbalizer.mean([SoftVerbalizer(torch.eye(2)), SoftVerbalizer(3 * torch.eye(2))])
    assert mean(LM, torch.tensor([[1.0, 2.0]])).tolist() == [[2, 4]]
