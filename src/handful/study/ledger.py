"""Finished work, under a digest of everything that it depends on."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from handful._util.outputs import staged
from handful.errors import HandfulError
from handful.task import Task
from handful.training.recipes import Settings

# The other defaults of Settings are MEAL's, and cannot change. These follow handful's own.
_BASE = {"model": "FacebookAI/roberta-base", "max_length": 256}


class Ledger(dict[str, Any]):
    """A JSON file that is whole after every entry. Entries are never dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            super().__init__(json.loads(path.read_bytes()) if path.exists() else {})
        except (ValueError, TypeError) as error:
            raise HandfulError(
                f"{path} is damaged. Restore it, or delete it to start again."
            ) from error

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in self.items())
        with staged(self._path) as draft:
            draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="ascii")


def digest(*parts: object) -> str:
    """A hash of JSON's values, tasks and settings. What goes in here is a stored format."""
    return hashlib.sha256(json.dumps(parts, default=_as_json).encode()).hexdigest()[:20]


def _as_json(value: Task | Settings) -> Any:
    if isinstance(value, Settings):
        # By the names that users write, and only where they differ from the base, so that a
        # setting that is added or dropped outdates no result that did not use it.
        return sorted(asdict(value).items() - (asdict(Settings()) | _BASE).items())
    chosen = value.prompt_set
    templates = [prompt.template for prompt in value.prompts]
    prompts = chosen and {"prompts": templates, "answers": chosen.answers, "name": chosen.name}
    return {
        "labels": value.labels,
        "prompt_set": prompts,
        "words": value.words,
        "descriptions": value.codebook.descriptions,
    }
