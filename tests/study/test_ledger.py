from dataclasses import dataclass, replace

import pytest

from handful import HandfulError
from handful.study.ledger import Ledger, digest
from handful.tables import read_task
from handful.task import Task
from handful.training.recipes import resolve_settings

TASK = read_task(
    {"prompts": "sentiment", "labels": {"up": {"words": ["good"]}, "down": {"description": "bad"}}}
)
NUMBERS = "max_length cache_mb learning_rate batch_size epochs max_steps max_tokens weight_decay"
MORE = "max_gradient_norm runs ready_made_prompts prediction_prompts top_k pool_tokens"
EVERY_SETTING = (
    dict.fromkeys(f"{NUMBERS} {MORE}".split(), 7)
    | {"model": "a", "encoder": "b", "frozen_share": 0.1, "warmup_share": 0.1}
    | {"folds": True, "multiprompt": False, "correct_prior": True, "ensemble": "parameters"}
    | {"verbalizer": "soft", "pooling": "probabilities", "vote": "once"}
)


def test_digests_are_those_of_the_first_release():
    assert digest(TASK) == "e3b655091586b589ea5d"
    assert digest(resolve_settings("meal", None, EVERY_SETTING)) == "498e54a11803d62bcbef"
    assert (
        digest(resolve_settings("meal", None, {"model": "FacebookAI/roberta-base"}))
        == "cf1cbb66a638b4860a51"
    )


@pytest.mark.parametrize("content", ['{"a": ', "[1]", "null"])
def test_a_damaged_ledger_is_named(tmp_path, content):
    (tmp_path / "finished.json").write_text(content)
    with pytest.raises(HandfulError, match="is damaged"):
        Ledger(tmp_path / "finished.json")


def test_a_tasks_other_fields_are_no_part_of_its_digest():
    @dataclass(frozen=True)
    class Wider(Task):
        colour: str = "red"

    assert digest(Wider(**vars(TASK))) == digest(TASK) != digest(replace(TASK, words={}))
