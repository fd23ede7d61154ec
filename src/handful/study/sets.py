"""A study's training sets, and their measures."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handful import defaults
from handful._util.cluster import Cluster
from handful._util.sampling import candidate_limit, draw_candidates
from handful.errors import HandfulError
from handful.records import Examples, Label, Record, copy_key
from handful.selection import measures
from handful.selection.selector import choose
from handful.selection.signals import Signals
from handful.selection.strategies import RANDOM
from handful.study.data import TaskRows
from handful.study.ledger import Ledger, digest
from handful.study.spec import SetsSpec, Study

_DEFAULT_COUNT = 3
_Rows = tuple[Examples, Examples | None]  # to train on, and to validate on


@dataclass(frozen=True)
class TrainingSet:
    name: str  # of its entry in [sets]
    number: int  # from 1
    examples: Examples
    validation: Examples | None
    measures: Mapping[str, float]


@dataclass
class SetMaker:
    """Makes one task's sets. Strategies share the pool's scores, which are kept in ``work``."""

    study: Study
    data: TaskRows
    ledger: Ledger
    work: Path
    device: str | None
    cluster: Cluster | None

    def make(self, name: str, *, draft: bool) -> Iterator[TrainingSet]:
        """A ``draft`` runs no model: random rows stand in for those still to be selected."""
        spec, seen = self.study.file.sets[name], set()
        for number, (examples, validation) in enumerate(self._rows(name, spec, draft), start=1):
            # A strategy without chance picks the same rows whenever it sees the same candidates.
            if (key := digest(examples.records, examples.labels)) not in seen:
                seen.add(key)
                is_measured = self.study.file.measures and not draft
                figures = self._measure(spec, self._seed(number), examples) if is_measured else {}
                yield TrainingSet(name, number, examples, validation, figures)

    def _rows(self, name: str, spec: SetsSpec, draft: bool) -> list[_Rows]:
        if spec.files is not None:
            pattern = spec.files.replace("{task}", self.data.spec.name)
            is_relative = Path(pattern).parts and not Path(pattern).is_absolute()
            if not (is_relative and (paths := sorted(self.study.data.glob(pattern)))):
                raise HandfulError(
                    f"No file in {self.study.data} matches {pattern!r}. "
                    f"Check `files` in [sets.{name}]."
                )
            return [(self.data.read(path), None) for path in paths[: spec.count]]
        seeds = map(self._seed, range(1, (spec.count or _DEFAULT_COUNT) + 1))
        if spec.per_class:
            return [self._per_class(name, spec.per_class, spec.validation, seed) for seed in seeds]
        return [(self.data.pool.take(self._select(spec, seed, draft)), None) for seed in seeds]

    def _per_class(self, name: str, count: int, validates: bool, seed: int) -> _Rows:
        pool = self.data.pool
        rows_of: defaultdict[Label, list[int]] = defaultdict(list)
        for row in draw_candidates(pool.records, None, seed).positions:
            rows_of[pool.labels[row]].append(row)
        needed = 2 * count if validates else count
        label, rows = min(rows_of.items(), key=lambda item: len(item[1]))
        if len(rows) < needed:
            raise HandfulError(
                f"[sets.{name}] needs {needed} texts of each class, and the pool of "
                f"{self.data.spec.name} has {len(rows)} of {label!r}. Lower per_class."
            )
        training, validation = (
            pool.take(sorted(row for rows in rows_of.values() for row in rows[part]))
            for part in (slice(count), slice(count, needed))
        )
        return training, validation if validates else None

    def _select(self, spec: SetsSpec, seed: int, draft: bool) -> Sequence[int]:
        n, (rows, records) = self._size(spec), self._candidates(spec, seed)
        if spec.strategy is None or spec.strategy == RANDOM or len(rows) <= n:
            return sorted(random.Random(seed).sample(rows, min(n, len(rows))))
        key = digest(self._scores_key(spec, records), spec.strategy, n, seed)
        if key not in self.ledger:
            if draft:
                return sorted(random.Random(key).sample(rows, n))
            self.ledger[key] = choose(self._signals(spec, records), spec.strategy, n=n, seed=seed)
        return [rows[index] for index in self.ledger[key]]

    def _measure(self, spec: SetsSpec, seed: int, examples: Examples) -> Mapping[str, float]:
        _, records = self._candidates(spec, seed)
        scores_key, pool = self._scores_key(spec, records), self.data.pool
        key = digest(scores_key, examples.records, examples.labels, self.data.pool_digest)
        if key not in self.ledger:
            own = set(map(copy_key, examples.records))
            is_own = np.array([copy_key(record) in own for record in records])
            points = self._signals(spec, records).features.mean(1)
            selected, others = points[is_own], points[~is_own]
            if len(selected) < len(own):  # sets from files, and by class, are no candidates
                selected = self._signals(spec, examples.records).features.mean(1)
            figures = {"label entropy": measures.label_entropy(examples.labels, pool.labels)}
            if len(others):
                figures["diversity"] = 100 * measures.diversity(selected, others)
                figures["representativeness"] = 100 * measures.representativeness(selected, others)
            self.ledger[key] = figures
        return dict(self.ledger[key])

    def _signals(self, spec: SetsSpec, records: Sequence[Record]) -> Signals:
        task, model = self.data.with_prompts(self.data.spec.task), self._model(spec)
        file = self.work / f"{self._scores_key(spec, records)}.npz"
        return Signals(records, task, model, self.device, cluster=self.cluster, file=file)

    def _candidates(self, spec: SetsSpec, seed: int) -> tuple[list[int], Sequence[Record]]:
        """The pool's rows to select from, and their records.

        They are sorted, so that sets which draw the whole pool can share its scores.
        """
        limit = candidate_limit(self.study.file.candidates, self._size(spec))
        rows = sorted(draw_candidates(self.data.pool.records, limit, seed).positions)
        return rows, self.data.pool.take(rows).records

    def _size(self, spec: SetsSpec) -> int:
        return spec.n or defaults.ROWS_PER_LABEL * len(set(self.data.pool.labels))

    def _model(self, spec: SetsSpec) -> str:
        return spec.model or str(self.study.file.settings.get("model", defaults.MODEL))

    def _scores_key(self, spec: SetsSpec, records: Sequence[Record]) -> str:
        return digest(self._model(spec), self.data.with_prompts(self.data.spec.task), records)

    def _seed(self, number: int) -> int:
        return 1000 * self.study.file.seed + number
