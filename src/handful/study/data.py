"""A task's rows: the pool that training sets come from, and the test rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from handful.errors import HandfulError
from handful.records import Examples, copy_key, is_blank, labels_of
from handful.study.ledger import digest
from handful.study.spec import Study, TaskSpec
from handful.tables import Inputs
from handful.tables.fields import Hints
from handful.task import Task
from handful.task.codebook import Codebook
from handful.task.language import is_english

_TEST_SHARE = 0.3
_MAX_TEST_ROWS = 1000


@dataclass(frozen=True)
class TaskRows:
    spec: TaskSpec
    pool: Examples
    test: Examples

    @cached_property
    def english(self) -> bool:
        return is_english(self.pool.records)

    @cached_property
    def pool_digest(self) -> str:
        return digest(self.pool.records, self.pool.labels)

    def with_labels(self, task: Task) -> Task:
        return task.including([*self.pool.labels, *self.test.labels]).sorted()

    def with_prompts(self, task: Task) -> Task:
        """With labels too. Every training set gets the same prompts, so none can choose them."""
        task = self.with_labels(task)
        return task.with_likeliest_prompts(self.pool.records, english=self.english)

    def read(self, path: Path) -> Examples:
        task = replace(self.spec.task, labels=tuple(labels_of(self.pool.labels)))
        return _not_ignored(_read_rows(path, task, self.pool.fields), self.spec.task)


def _read_rows(path: Path, task: Task, like: Hints) -> Examples:
    """Every labelled row, copies too, as the papers count them."""
    inputs = Inputs(replace(task, codebook=Codebook())).like(like)
    found, fields = inputs.labelled(path)
    rows = [each for each in found if each.label is not None]
    return Examples(
        [x.record for x in rows], [x.label for x in rows], fields, [x.place for x in rows]
    )


def load_data(spec: TaskSpec, study: Study) -> TaskRows:
    if not spec.pool.exists():
        raise HandfulError(
            f"The task {spec.name!r} has no pool at {spec.pool}. Give the data's folder with "
            "--data, or set `pool` in the study file."
        )
    pool = _read_rows(spec.pool, spec.task, {})
    pool, generator = _not_ignored(pool, spec.task), random.Random(study.file.seed)
    if spec.test:
        test = TaskRows(spec, pool, pool).read(spec.test)
        n_rows = len(test.labels)
        rows = generator.sample(range(n_rows), min(study.file.test_rows or n_rows, n_rows))
        return TaskRows(spec, pool, test.take(sorted(rows)))
    return TaskRows(spec, *_split(pool, study.file.test_rows, generator))


def _not_ignored(rows: Examples, task: Task) -> Examples:
    return rows.take([i for i, each in enumerate(rows.records) if not is_blank(each, task.ignore)])


def _split(rows: Examples, n_test: int | None, generator: random.Random) -> Sequence[Examples]:
    """Copies of a text stay on one side."""
    keys = [copy_key(record) for record in rows.records]
    distinct = list(dict.fromkeys(keys))
    n_test = n_test or max(min(int(_TEST_SHARE * len(distinct)), _MAX_TEST_ROWS), 1)
    if n_test >= len(distinct):
        raise HandfulError(
            f"{n_test:,} test rows leave nothing of {len(distinct):,} distinct texts to train on. "
            "Lower test_rows."
        )
    tested = set(generator.sample(distinct, n_test))
    sides = [[i for i, key in enumerate(keys) if (key in tested) == side] for side in (False, True)]
    return [rows.take(side) for side in sides]
