"""From a pool to the positions worth labelling: sample, score, and apply a strategy."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from handful import defaults
from handful._util.cluster import Cluster, connect
from handful._util.sampling import candidate_limit, check_count, draw_candidates
from handful._util.seeds import as_seed
from handful.annotations import Annotation, as_examples
from handful.errors import HandfulError, listing, note, plural, unknown_name, warn
from handful.records import Examples, Label, Record, is_blank, labels_of
from handful.selection.audit import pick_audit
from handful.selection.picks import Picks
from handful.selection.signals import Signals, load_trained
from handful.selection.strategies import AUTO, RANDOM, STRATEGIES, needs
from handful.tables import Inputs, TaskSource, read_task, to_labels
from handful.tables.inputs import as_tables
from handful.tables.labels import label_key
from handful.task import Task


def select(
    texts: Any,
    labels: Sequence[Label] | None = None,
    *,
    n: int | None = None,
    strategy: str | None = None,
    labelled: Any = None,
    labelled_as: Any = None,
    look_for: Sequence[Label] = (),
    audit: Any = False,
    multi_label: bool | None = None,
    candidates: int | str | None = None,
    task: TaskSource = None,
    encoder: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    random_state: int | np.random.RandomState | None = defaults.SEED,
) -> Picks:
    """The positions of the texts most worth labelling, in ascending order.

    Blank texts are never picked, and copies of a text are picked once, except for an audit.

    Args:
        texts: The pool, in any form that ``Classifier`` takes.
        labels: The classes' names, beside those in ``task``, ``model`` and ``labelled_as``.
        n: How many to pick. By default, 16 for each label.
        strategy: By default, ``"auto"``.
        labelled: Texts that already have labels, which are not picked again. Or labelled files,
            to learn from too. With ``audit=True``, an audit among those is extended.
        labelled_as: Their labels, in any form that ``fit`` takes, for ``"auto"`` to learn from.
        look_for: The classes that ``"auto"`` is to spend every pick on.
        audit: Draw a true random sample of rows instead, to measure a model or shares with.
            True starts an audit, and its answers so far, as ``{row: label}``, extend it.
        multi_label: Whether a text has any number of labels. By default, as in ``labelled_as``.
        candidates: How many texts to choose among, as a random sample of the pool, or ``"all"``.
        task: The codebook or task file, by its path, or a dict. Definitions help to find rare
            classes.
        encoder: The sentence encoder that reads the pool, by name or folder. With it, no
            entailment model reads the definitions.
        model: A trained handful model's folder, to score with or to stratify an audit by. For the
            papers' strategies, also a masked language model.
        scheduler: The address of a Dask cluster to work on.
        device: ``"cpu"``, ``"cuda"`` or ``"mps"``. By default, the fastest present.
        random_state: The seed. None draws a new one.
    """
    if isinstance(look_for, str):
        raise HandfulError(f"look_for must be a list, such as {look_for.split(',')!r}.")
    full_task = read_task(task).with_labels(labels).with_multi_label(multi_label)
    seed = as_seed(random_state)
    if audit is not None and audit is not False and audit is not np.False_:
        if strategy not in (None, RANDOM) or look_for or candidates:
            raise HandfulError(
                "An audit is a random sample of the whole pool. Leave out --strategy, --for and "
                "--candidates (strategy, look_for and candidates in Python), or else the audit."
            )
        return pick_audit(
            texts, audit, labelled, full_task, n=n, seed=seed, model=model, device=device
        )
    selector = Selector(
        full_task,
        n=n,
        strategy=strategy,
        look_for=list(look_for),
        candidates=candidates,
        encoder=os.fspath(encoder) if encoder else None,
        model=os.fspath(model) if model else None,
        device=device,
        seed=seed,
    )
    inputs = Inputs(selector.task, columns=selector.columns)
    pool = inputs.texts(texts)
    given = _labelled(inputs.like(pool.fields), labelled, labelled_as)
    selector.learn(as_examples((x for x in given if not is_blank(x.record)), pool.fields))
    with connect(scheduler) as cluster:
        rows = selector.select(pool, [each.record for each in given], cluster)
    return Picks(rows, selector.task, pool.fields)


def _labelled(inputs: Inputs, labelled: Any, labels: Any) -> list[Annotation]:
    """The rows that are not to be picked again. Without ``labels``, only a file's have one."""
    if labels is None and (tables := as_tables(labelled, paths=True)):
        return [each for each in inputs.labelled(tables)[0] if each.label is not None]
    records = [] if labelled is None else list(inputs.texts(labelled))
    answers = [None] * len(records) if labels is None else to_labels(labels, inputs.task)
    if len(answers) != len(records):
        raise HandfulError(
            f"labelled has {plural(len(records), 'text')}, but labelled_as has "
            f"{plural(len(answers), 'label')}. Give each text its label, or None."
        )
    return inputs.annotated(records, answers)


def choose(signals: Signals, strategy: str, *, n: int, seed: int) -> list[int]:
    """The indices of ``n`` candidates, for ``select`` and a study alike."""
    if "logits" in needs(strategy) and not signals.knows_labels:
        raise HandfulError(
            f"The names {listing(signals.task.labels, 4)} tell a language model nothing, so "
            f"{strategy} has nothing to go by. Give label words in a task file, or use the "
            "strategy auto."
        )
    arrays = [getattr(signals, need) for need in needs(strategy)]
    n, generator = min(n, len(signals.records)), np.random.default_rng(seed)
    return sorted(STRATEGIES[strategy](*arrays, n=n, generator=generator).tolist())


@dataclass
class Selector:
    """The choices of one selection, checked before any text is read."""

    task: Task
    n: int | None = None
    strategy: str | None = None
    look_for: Sequence[Label] = ()
    candidates: int | str | None = None
    encoder: str | None = None
    model: str | None = None
    device: str | None = None
    seed: int = defaults.SEED

    def __post_init__(self) -> None:
        self._strategy = self.strategy or defaults.STRATEGY
        if self._strategy not in STRATEGIES:
            raise unknown_name("strategy", self.strategy, STRATEGIES)
        if self.look_for and self._strategy != AUTO:
            raise HandfulError("Only the strategy auto looks for classes. Leave out --strategy.")
        candidate_limit(self.candidates, 1 if self.n is None else check_count("n", self.n, 1))
        self._trained = trained = load_trained(self.model, self.device)
        self.columns = trained.columns if trained else {}
        self.task = _as_trained(self.task, trained.task) if trained else self.task
        self._labelled: Examples | None = None

    def learn(self, labelled: Examples) -> None:
        """Keep the rows labelled so far, and add their labels to the task."""
        self.task = self.task.including(labelled.labels)
        self._labelled = labelled if labelled.records else None

    def select(
        self, pool: Iterable[Record], labelled: Sequence[Record], cluster: Cluster | None = None
    ) -> list[int]:
        task, used, wanted = self.task, needs(self._strategy), self._wanted()
        if "logits" in used and len(task.labels) < 2:
            raise HandfulError(
                f"{self._strategy} needs the names of at least two labels, such as --labels "
                'billing,bug (labels=["billing", "bug"] in Python).'
            )
        usual = defaults.ROWS_PER_LABEL * len(wanted or task.labels)
        n = self.n or usual or defaults.ROWS_WITHOUT_LABELS
        limit, by_copies = self._limit(n, labelled), self._strategy == AUTO
        drawn = draw_candidates(pool, limit, self.seed, labelled, task.ignore, by_copies=by_copies)
        if len(drawn.records) <= n:
            return _all_there_are(drawn.positions, n)

        if used and not drawn.is_whole_pool:
            note(
                f"Choosing among a random {len(drawn.records):,} of the pool's texts. "
                "--candidates all reads every one."
            )
        is_network = self.model and not self._trained and self.model not in ("auto", "auto-large")
        encoder = self.encoder or (self.model if is_network else None)
        models = (self.model, self.device, self._trained, encoder, cluster)
        signals = Signals(
            drawn.records,
            task,
            *models,
            labelled=self._labelled,
            wanted=wanted,
            weights=drawn.weights,
        )
        if "logits" in used and task.prompt_set is None and signals.task.prompt_set:
            note(f"Using the {signals.task.prompt_set.name} prompts. Choose others with --prompts.")
        chosen = choose(signals, self._strategy, n=n, seed=self.seed)
        return sorted(drawn.positions[index] for index in chosen)

    def _limit(self, n: int, labelled: Sequence[Record]) -> int | None:
        limit = candidate_limit(self.candidates, n)
        if self._strategy != AUTO or limit is None:
            return limit
        limit = limit if self.candidates else max(limit, defaults.AUTO_CANDIDATES)
        # What was labelled came from this sample, so the rest of it has been read already.
        return max(limit - len(labelled), min(limit, max(limit // 2, 2 * n)))

    def _wanted(self) -> list[Label]:
        """The classes to look for, each of which needs something to know it by."""
        by_key = {label_key(label): label for label in self.task.labels}
        known = set(labels_of(self._labelled.labels if self._labelled else []))
        known |= {self.task.labels[target] for _, target in self.task.named_examples()}
        known |= set(self._trained.labels if self._trained else ())
        for name in self.look_for:
            if label_key(name) not in by_key:
                if not by_key:
                    raise HandfulError(f"Name {name!r} in --labels too, with the other classes.")
                raise unknown_name("label", name, map(str, self.task.labels))
            if by_key[label_key(name)] not in known:
                raise HandfulError(
                    f"The name {name!r} does not say what to look for. Define the label in a "
                    "codebook (--task), or pass --labelled with a text that has it."
                )
        return list(dict.fromkeys(by_key[label_key(name)] for name in self.look_for))


def _all_there_are(positions: list[int], n: int) -> list[int]:
    if not positions:
        raise HandfulError(
            "The pool has no text to pick: every row is blank or already labelled. "
            "Check the text column, or add texts."
        )
    if len(positions) < n:
        warn(f"The pool has only {plural(len(positions), 'distinct text')}; all are picked.")
    return sorted(positions)


def _as_trained(given: Task, own: Task) -> Task:
    """A model's ``own`` task, with the labels ``given``, which may have grown since."""
    asked = [prompt.template for prompt in given.with_first_prompts(len(own.prompts)).prompts]
    other_words = any(given.words_of(x) not in (None, own.words_of(x)) for x in own.labels)
    if other_words or (asked and asked != [prompt.template for prompt in own.prompts]):
        raise HandfulError(
            f"The model was trained with other {'label words' if other_words else 'prompts'}, "
            "and can score only with its own. Leave out --prompts and --task, or else --model."
        )
    return given.updating(own)
