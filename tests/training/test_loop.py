from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from benchmarks.baseline import Baseline
from handful.backbones import trunk_cache
from handful.backbones.trunk_cache import TrunkCache, map_clozes
from handful.task.prompts import Prompt
from handful.training import loop
from handful.training.recipes import Settings
from handful.training.verbalizing import Start
from handful.verbalizers.base import LabelledClozes
from tests.tiny import PROMPTS, SUBJECTS, TARGETS, TEXTS

# Without punctuation after the mask, which a Unigram tokenizer reads differently in one string.
PLAIN_PROMPTS = [prompt.replace("{mask}", "{mask} today") for prompt in PROMPTS]
SHARED = {"epochs": 2, "batch_size": 16, "learning_rate": 2e-3, "weight_decay": 0.5}


def make_job(lm, baseline, voted=()):
    rows = lm.cloze_maker(list(map(Prompt, PLAIN_PROMPTS)), 64).encode([{"text": t} for t in TEXTS])
    cache = TrunkCache(lm, [cloze for row in rows for cloze in row], 2**20)
    cache.fill()
    targets = torch.eye(3)[TARGETS].repeat_interleave(2, 0)
    clozes = LabelledClozes(cache, targets, torch.ones(72), range(72))
    words = [{token: 1.0} for token in baseline.word_ids]
    return SimpleNamespace(clozes=clozes, words=words, voted=voted)


def train_run(lm, job, settings, *rest, **more):
    verbalizer = Start(job.words, job.voted, settings, 0).verbalizer(lm, job.clozes)
    return loop.train_run(lm, verbalizer, job.clozes, settings, *rest, **more)


def vocabulary_logits(lm, job):
    return map_clozes(lm, job.clozes.cache.clozes, lambda b: lm.word_logits(lm.features(b)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("roberta", {}),
        ("roberta", {"tie_word_embeddings": False}),
        ("bert", {}),
        ("distilbert", {}),
        ("xlm-roberta", {}),
        ("albert", {}),
        ("modernbert", {}),
    ],
)
def test_a_run_equals_plain_transformers(tiny, load_tiny, monkeypatch, family, options):
    monkeypatch.setattr(trunk_cache, "token_budget", lambda _: 64)  # several passes a step
    baseline = Baseline(tiny(family, **options), PLAIN_PROMPTS, list(SUBJECTS))
    lm = load_tiny(family, **options)
    job = make_job(lm, baseline)
    before = vocabulary_logits(lm, job)

    run = train_run(lm, job, Settings(**SHARED, warmup_share=0.2), seed=3)
    baseline.train(TEXTS, TARGETS, **SHARED, warmup_steps=2, seed=3)

    expected = baseline.vocabulary_logits(baseline.fill(TEXTS))
    torch.testing.assert_close(vocabulary_logits(run.lm, job), expected, atol=1e-3, rtol=0)
    assert (expected - before).abs().max() > 0.3
    assert torch.equal(vocabulary_logits(lm, job), before)


def test_a_run_on_a_cached_trunk_equals_plain_transformers_with_frozen_layers(tiny, load_tiny):
    baseline, lm = Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)), load_tiny()
    lm.freeze(0.5)
    job = make_job(lm, baseline)
    run = train_run(lm, job, Settings(**SHARED), seed=3)

    encoder = baseline.model.roberta
    for frozen in (encoder.embeddings, encoder.encoder.layer[:2], baseline.model.lm_head.decoder):
        frozen.requires_grad_(False)
    baseline.train(TEXTS, TARGETS, **SHARED, seed=3)
    expected = baseline.vocabulary_logits(baseline.fill(TEXTS))
    torch.testing.assert_close(vocabulary_logits(run.lm, job), expected, atol=1e-3, rtol=0)


def test_the_first_vote_is_the_pretrained_models_without_dropout(tiny, load_tiny):
    baseline = Baseline(tiny(dropout=0.3), PLAIN_PROMPTS, list(SUBJECTS))
    lm = load_tiny(dropout=0.3)
    job = make_job(lm, baseline, voted=[1])
    run = train_run(lm, job, Settings(**SHARED, top_k=3, vote="once"), seed=0)

    mean = baseline.vocabulary_logits(baseline.fill(TEXTS[12:24])).softmax(1).mean(0).detach()
    mean[baseline.tokenizer.all_special_ids] = 0
    weights, tokens = mean.topk(3)
    expected = dict(zip(tokens.tolist(), (weights / weights.sum()).tolist(), strict=True))
    assert run.verbalizer.words[1] == pytest.approx(expected, abs=1e-5)
    assert run.verbalizer.words[0] == job.words[0]
    assert len(run.history) == 1


def test_every_epoch_votes_with_the_model_so_far(tiny, load_tiny):
    lm = load_tiny()
    job = make_job(lm, Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)), voted=[0, 1, 2])
    history = train_run(lm, job, Settings(**SHARED | {"epochs": 3}), seed=0).history
    assert len(history) == 3
    assert history[0] != history[1] != history[2]


def test_max_steps_ends_a_run_early(tiny, load_tiny):
    lm, steps = load_tiny(), []
    job = make_job(lm, Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)))
    train_run(lm, job, Settings(**SHARED, max_steps=7), 0, steps.append)
    assert sum(steps) == 7


@pytest.mark.parametrize("family", ["roberta", "albert"])
def test_mixed_precision_stays_close_to_float32(tiny, load_tiny, monkeypatch, family):
    lm = load_tiny(family)
    lm.freeze(0.5)
    job = make_job(lm, Baseline(tiny(family), PLAIN_PROMPTS, list(SUBJECTS)))
    exact = vocabulary_logits(train_run(lm, job, Settings(**SHARED), 0).lm, job)
    monkeypatch.setattr(
        loop, "mixed_precision", lambda *_, **__: torch.autocast("cpu", torch.bfloat16)
    )
    mixed = vocabulary_logits(train_run(lm, job, Settings(**SHARED), 0).lm, job)
    learned = (exact - vocabulary_logits(lm, job)).norm()
    assert 0 < (mixed - exact).norm() < 0.2 * learned


@pytest.mark.parametrize(("limit", "n_steps"), [(1, 1), (10**6, 10)])
def test_max_tokens_ends_a_run_early(tiny, load_tiny, limit, n_steps):
    lm, steps = load_tiny(), []
    job = make_job(lm, Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)))
    train_run(lm, job, Settings(**SHARED, max_tokens=limit), 0, steps.append)
    assert sum(steps) == n_steps


def test_a_validator_gets_the_earliest_best_epoch(tiny, load_tiny):
    lm, seen = load_tiny(), []
    job = make_job(lm, Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)), voted=[0])

    def validator(run):
        seen.append(vocabulary_logits(run.lm, job))
        return [0.2, 0.9, 0.9, 0.5][len(seen) - 1]

    run = train_run(lm, job, Settings(**SHARED | {"epochs": 4}), 0, validator=validator)
    assert [torch.equal(vocabulary_logits(run.lm, job), each) for each in seen] == [0, 1, 0, 0]
    assert len(run.history) == 2


def test_soft_rows_learn_ten_times_as_fast_as_the_model(tiny, load_tiny):
    lm = load_tiny(tie_word_embeddings=False)
    job = make_job(lm, Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)))
    before, after = (
        train_run(
            lm, job, Settings(verbalizer="soft", weight_decay=0, learning_rate=1e-3, **length), 0
        )
        for length in ({"epochs": 0}, {"max_steps": 1})
    )
    # Adam's first step moves every weight by the learning rate.
    moved = after.verbalizer.rows - before.verbalizer.rows
    assert moved.detach().abs().median() == pytest.approx(1e-2, rel=0.01)
    moved = after.lm.model.lm_head.dense.weight - lm.model.lm_head.dense.weight
    assert moved.detach().abs().median() == pytest.approx(1e-3, rel=0.01)


def test_correcting_the_prior_centres_the_class_logits(tiny, load_tiny):
    baseline, lm = Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)), load_tiny()
    job = make_job(lm, baseline)
    job.clozes = replace(job.clozes, indices=range(20, 72))  # 2, 12 and 12 texts
    run = train_run(lm, job, Settings(epochs=0, correct_prior=True), 0)
    means = [baseline.score(TEXTS[a:b]).mean((0, 1)) for a, b in ((10, 12), (12, 24), (24, 36))]
    assert run.verbalizer.offsets == pytest.approx((-sum(means) / 3).tolist(), abs=1e-4)


@pytest.mark.parametrize("family", ["roberta", "albert"])
def test_states_are_the_stock_encoders(tiny, load_tiny, family):
    baseline, lm = Baseline(tiny(family), PLAIN_PROMPTS, list(SUBJECTS)), load_tiny(family)
    cloze = make_job(lm, baseline).clozes.cache.clozes[0]
    states = baseline.model.base_model(torch.tensor([cloze.ids])).last_hidden_state
    torch.testing.assert_close(
        lm.states(lm.batch([cloze])), states[:, cloze.mask_position], atol=1e-4, rtol=0
    )


def test_a_row_of_weight_two_counts_as_two_rows(tiny, load_tiny):
    lm, settings = load_tiny(), Settings(**SHARED | {"batch_size": 4})
    job = make_job(lm, Baseline(tiny(), PLAIN_PROMPTS, list(SUBJECTS)))
    weights = torch.ones(72).index_put([torch.tensor([0, 1])], torch.tensor([2.0, 0.0]))
    answers = []
    for change in ({"indices": [0, 0, 30, 60]}, {"indices": [0, 1, 30, 60], "weights": weights}):
        job.clozes = replace(job.clozes, **change)
        answers.append(vocabulary_logits(train_run(lm, job, settings, 0).lm, job))
    torch.testing.assert_close(*answers, atol=1e-3, rtol=0)
