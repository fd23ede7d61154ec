"""Careless but honest use of audits: handful must refuse, or keep its promises.

Each trial makes up a pool and a model, has handful write real sheets, and fills them in with a
random mix of ``HABITS``. Every answer that it gives is right. It needs no data.
"""

import csv
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.lookup import Lookup
from handful import HandfulError, HandfulWarning
from handful.annotations import Annotation, Origin
from handful.figures.jobs import evaluate_model, shares_of_pool
from handful.model.decision import Decision
from handful.model.predictions import predict_rows
from handful.model.seen import Seen
from handful.predicting import inputs_of
from handful.records import Indices, Mask
from handful.selection.audit import draw_audit
from handful.tables import ReadOptions, open_table
from handful.tables.sheets import write_sheet
from handful.tables.texts import Texts

HABITS = {  # and how many trials have each
    "several labels": 0.35,
    "copies": 0.35,  # a fifth of the rows are one of three texts
    "stratified": 0.35,
    "two files": 0.35,  # with other shares, and audited at another rate
    "repeated": 0.25,  # the same command again, for more rows, and both sheets are given
    "redrawn": 0.2,  # with another seed, and both are given
    "extended": 0.25,
    "two coders": 0.25,  # of whom one stops halfway
    "hard rows blank": 0.25,
    "hard rows deleted": 0.15,
    "file grown": 0.2,  # by other kinds of texts, since the draw
    "file sorted": 0.15,
    "no record": 0.2,  # a plain sheet without its column "drawn", as release 0.2 wrote it
    "hard rows known": 0.2,  # labelled by hand, whether or not the audit has them
    "one label searched": 0.2,  # and labelled by hand, after the audit and outside it
    "trained again": 0.3,  # on the rows that were labelled by hand
    "picks given too": 0.1,
}
LABELS = ("a", "b", "c", "d")
PRECISION = 0.8
TRIALS = 1000
Outcomes = Iterator[tuple[str, bool]]


class World:
    """Texts with their true labels, and a model that is overconfident and favours one label."""

    def __init__(self, random: np.random.Generator, *, several: bool, copies: bool) -> None:
        self._random, self._copies, self._skill = random, copies, random.uniform(0.8, 3)
        self.decision, self.texts = Decision(LABELS, multi_label=several), []
        self.truths, self._logits = np.empty((0, len(LABELS)), bool), {}
        first = self.add(int(random.integers(500, 1000)))
        self.files = [first]
        trained = self.records(random.choice(first, 40, replace=False))
        self.model = Lookup(self.decision, self._logits, Seen.of(trained))

    def add(self, n_rows: int) -> Indices:
        """More rows, with shares and a difficulty of their own."""
        random, start = self._random, len(self.texts)
        shares, shape = random.dirichlet([3, 2, 1, 1]), (n_rows, len(LABELS))
        if self.decision.multi_label:
            truths = random.random(shape) < shares
        else:
            truths = random.multinomial(1, shares, n_rows).astype(bool)
        skill = self._skill * random.uniform(0.7, 1.3)
        logits = 3 * (skill * (truths - 0.5) + random.normal(size=shape)) + [1, 0, 0, 0]
        own = np.arange(n_rows)
        if self._copies:
            own = np.where(random.random(n_rows) < 0.2, random.integers(3, size=n_rows), own)
        self.texts += [f"this is text number {start + row}" for row in own]
        self.truths = np.vstack([self.truths, truths[own]])
        self._logits.update(zip(self.texts[start:], logits[own], strict=True))
        return start + np.arange(n_rows)

    def trained_on(self, rows: list[int]) -> Lookup:
        learned = {self.texts[row]: 12 * (self.truths[row] - 0.5) for row in rows}
        seen = self.model.seen.including(self.records(rows))
        return Lookup(self.decision, self._logits | learned, seen)

    def records(self, rows: Indices) -> list[dict[str, str]]:
        return [{"text": self.texts[row]} for row in rows]

    def is_wrong(self, rows: Indices) -> Mask:
        return (predict_rows(self.model, self.records(rows)).likeliest != self.truths[rows]).any(1)

    def answer(self, row: int) -> str:
        return "; ".join(np.compress(self.truths[row], LABELS)) or "(none)"


class Analyst:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._random = folder, np.random.default_rng(seed)
        self.habits = {name for name, often in HABITS.items() if self._random.random() < often}
        if "no record" in self.habits:
            self.habits -= {"stratified", "hard rows deleted"}  # which only a record can show
        several, copies = ("several labels" in self.habits, "copies" in self.habits)
        self.world = world = World(self._random, several=several, copies=copies)
        if "two files" in self.habits:
            world.files.append(world.add(int(self._random.integers(400, 1000))))
        self.drawn_from = list(world.files)
        self.sheets = [self._audit(rows) for rows in world.files]
        if "file grown" in self.habits:
            more = world.add(int(self._random.choice([15, 600])))
            world.files[-1] = np.hstack([world.files[-1], more])
            if self._random.random() < 0.5:  # as handful then advises
                self.sheets[-1].append(self._sheet(world.files[-1], 80, 0, self.sheets[-1]))
                self.drawn_from = list(world.files)
        if "file sorted" in self.habits:
            world.files = [self._random.permutation(rows) for rows in world.files]

    def _audit(self, rows: Indices) -> list[str]:
        n_rows = int(self._random.choice([40, 120, 250]))
        sheets = [self._sheet(rows, n_rows, 0)]
        if "two coders" in self.habits:
            sheets.append(self._sheet(rows, n_rows, 0, stops=True))
        if "repeated" in self.habits:
            sheets.append(self._sheet(rows, n_rows + 50, 0))
        if "redrawn" in self.habits:
            sheets.append(self._sheet(rows, 60, 1))
        if "extended" in self.habits:
            sheets.append(self._sheet(rows, 60, 0, sheets))
        if "picks given too" in self.habits:
            hard = np.flatnonzero(self.world.is_wrong(rows))[:30]
            sheets.append(self._fill(rows, dict.fromkeys(hard.tolist(), Origin("picked"))))
        return sheets

    def _sheet(
        self, rows: Indices, n: int, seed: int, earlier: list[str] = (), *, stops: bool = False
    ) -> str:
        drawn = draw_audit(
            self.world.records(rows),
            n=n,
            seed=seed + int(self._folder.name),
            ignore=(),
            earlier=inputs_of(self.world.model).labelled(earlier, None)[0] if earlier else (),
            model=self.world.model if "stratified" in self.habits else None,
        )
        return self._fill(rows, {int(row): row.origin for row in drawn}, stops=stops)

    def _fill(self, rows: Indices, origins: dict[int, Origin], *, stops: bool = False) -> str:
        pool, world = self._folder / "pool.csv", self.world
        sheet = self._folder / f"sheet-{len(list(self._folder.iterdir()))}.csv"
        _write(pool, world.records(rows))
        table = open_table(pool, ReadOptions(text_columns=("text",)))
        write_sheet(table, origins, world.decision.task, sheet, fields=world.model.columns)
        with sheet.open(newline="") as file:
            lines = list(csv.DictReader(file))
        own, column = rows[[int(line["row"]) for line in lines]], list(lines[0])[-1]
        is_audit = column == "audit_label"
        is_hard = world.is_wrong(own) & (own % 3 == 0) & is_audit
        for number, (line, row, hard) in enumerate(zip(lines, own, is_hard, strict=True)):
            skipped = (hard and "hard rows blank" in self.habits) or (stops and number % 2)
            line[column] = "" if skipped else world.answer(row)
            if "no record" in self.habits and is_audit:
                del line["drawn"]
        is_deleted = is_hard & ("hard rows deleted" in self.habits)
        _write(sheet, [line for line, gone in zip(lines, is_deleted, strict=True) if not gone])
        return str(sheet)

    def audited(self, n_files: int) -> list[Annotation]:
        sheets = [sheet for own in self.sheets[:n_files] for sheet in own]
        return inputs_of(self.world.model).labelled(sheets, "audit")[0]


def _write(path: Path, rows: list[dict[str, str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def of_shares(analyst: Analyst) -> Outcomes:
    world, rows = analyst.world, np.hstack(analyst.world.files)
    audited, by_hand = analyst.audited(len(world.files)), []
    if "hard rows known" in analyst.habits:
        by_hand += rows[world.is_wrong(rows)][:40].tolist()
    if "one label searched" in analyst.habits:
        done = {each.record["text"] for each in audited}
        by_hand += [row for row in rows[world.truths[rows, 2]] if world.texts[row] not in done][:80]
    known = [
        Annotation({"text": world.texts[row]}, world.decision.row_label(world.truths[row]), "hand")
        for row in by_hand
    ]
    model = world.trained_on(by_hand) if "trained again" in analyst.habits else world.model
    files = {f"file {n}": world.records(own) for n, own in enumerate(world.files)}
    found = shares_of_pool(model, Texts(files, {}), audited, known)
    for each, share in zip(found.shares.values(), world.truths[rows].mean(0), strict=True):
        yield "shares hold", each.interval[0] - 1e-9 <= share <= each.interval[1] + 1e-9


def of_evaluation(analyst: Analyst) -> Outcomes:
    """``evaluate`` gets no pool, so it speaks of the rows that its sheets were drawn from.

    Sheets with no record cannot say how large their files were, so only the first file's are given.
    """
    world, n_files = analyst.world, 1 if "no record" in analyst.habits else len(analyst.sheets)
    rows = np.hstack(analyst.drawn_from[:n_files])
    rows = rows[~np.array(world.model.seen.among(world.records(rows)))]
    found, _ = evaluate_model(world.model, analyst.audited(n_files), precision=PRECISION)
    low, high = found.metrics.accuracy_interval
    yield "accuracy holds", low <= 1 - world.is_wrong(rows).mean() <= high
    given = np.zeros_like(world.truths[rows])
    with suppress(HandfulError):  # no label has a threshold
        probabilities = predict_rows(world.model, world.records(rows)).probabilities
        given = found.thresholds.decision().choose(probabilities)
    for own, truths in zip(given.T, world.truths[rows].T, strict=True):
        yield "thresholds found", own.any()
        yield "thresholds broken", truths[own].sum() < PRECISION * own.sum()


def trial(seed: int) -> tuple[set[str], list[tuple[str, bool]]]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", HandfulWarning)
        (own := Path(folder, str(seed))).mkdir()
        analyst, outcomes = Analyst(own, seed), []
        for name, job in {"shares": of_shares, "evaluate": of_evaluation}.items():
            try:
                outcomes += [*job(analyst), (f"{name} refused", False)]
            except HandfulError:
                outcomes.append((f"{name} refused", True))
    return analyst.habits, outcomes


def simulate(n_trials: int) -> dict[str, dict[str, float]]:
    """For all trials, and for those with each habit: how often each outcome came, in percent."""
    found = defaultdict(lambda: defaultdict(list))
    for habits, outcomes in map(trial, range(n_trials)):
        for habit in ("all", *habits):
            for name, came in outcomes:
                found[habit][name].append(came)
    return {
        habit: {name: round(100 * float(np.mean(own)), 1) for name, own in outcomes.items()}
        | {"trials": len(outcomes["shares refused"])}
        for habit, outcomes in found.items()
    }


if __name__ == "__main__":
    n_trials = int(sys.argv[1]) if sys.argv[1:] else TRIALS
    common.measure_once("careless", f"{n_trials} trials", simulate, n_trials)
