"""An evaluation in words, and as one self-contained page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from handful._util.markup import aligned
from handful._util.outputs import staged
from handful.annotations import Annotation
from handful.errors import HandfulError, note
from handful.figures.evaluation import Evaluation
from handful.quality.metrics import Interval, Metrics
from handful.records import as_line, same_labels
from handful.reports.pages import render
from handful.tables.cells import as_text

_N_ERRORS, _N_DIFFERENCES = 25, 200
_MAX_CHARACTERS = 600
_MAX_CLASSES_IN_MATRIX = 30
_COVERAGES = (0.25, 0.5, 0.75, 0.9, 1.0)


def headline(found: Evaluation) -> Iterator[tuple[str, float, str]]:
    """Each main figure's name, its value, and its interval in words."""

    def span(interval: Interval | None) -> str:
        return "95% interval {:.1%} to {:.1%}".format(*interval) if interval else ""

    metrics, names = found.metrics, found.predictions.decision.kind.headline
    for key, name in names.items():
        yield name, getattr(metrics, key), span(getattr(metrics, f"{key}_interval", None))
    if parents := found.parents:
        yield f"{names['accuracy']} of parents", parents.accuracy, span(parents.accuracy_interval)


def class_rows(found: Evaluation) -> Iterator[list[object]]:
    """The rows, precision, recall and F1 of each label, and then of each parent."""
    parents = found.parents.per_class if found.parents else {}
    themes = set(found.predictions.decision.codebook.parents.values())
    nets = ((f"{parent} (net)", each) for parent, each in parents.items() if parent in themes)
    for label, each in (*found.metrics.per_class.items(), *nets):
        yield [label, each.rows, *(f"{x:.1%}" for x in (each.precision, each.recall, each.f1))]


def comparison(found: Evaluation, other: str) -> Iterator[str]:
    names = found.predictions.decision.kind.headline
    for key, each in (found.against or {}).items():
        points = f"{100 * each.difference:+.1f} points"
        line = f"{names[key]}: {points} against {each.other:.1%} for {other}"
        if each.interval is None:
            yield f"{line}."
            continue
        low, high = each.interval
        verdict = "This model is better" if low > 0 else f"{other} is better" if high < 0 else ""
        yield (
            f"{line} (95% interval {100 * low:+.1f} to {100 * high:+.1f}). "
            f"{verdict or 'These rows cannot tell which is better'}."
        )


def in_words(found: Evaluation, other: str) -> str:
    """What ``handful evaluate`` prints."""
    lines = [f"{x} {figure:.1%}" + f" ({span})" * bool(span) for x, figure, span in headline(found)]
    parts = [
        "\n".join([*lines, f"on {found.scope()}"]),
        aligned([("label", "rows", "precision", "recall", "F1"), *class_rows(found)]),
        "\n".join(comparison(found, other)),
    ]
    if found.thresholds:
        parts += [aligned(list(found.thresholds.lines())), found.thresholds.promise()]
    return "\n\n".join(filter(None, parts))


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise HandfulError(f"The report is a web page. Name it {path.stem}.html.")


def write_evaluation(
    found: Evaluation, rows: Sequence[Annotation], path: Path, *, title: str, other: str = ""
) -> None:
    """``rows`` are those that the evaluation's positions refer to."""
    audit = found.audit
    drawn = found.predictions.take(audit.rows)
    guesses, confidences = drawn.likeliest_labels(), drawn.confidences
    order = [at for at in np.argsort(-confidences, kind="stable") if audit.answered[at]]
    right = np.array([same_labels(audit.labels[at], guesses[at]) for at in order])
    weights = audit.weights[order]
    coverages, accuracies = (
        weights.cumsum() / weights.sum(),
        (weights * right).cumsum() / weights.cumsum(),
    )
    lasts = np.searchsorted(coverages, np.array(_COVERAGES) - 1e-9)
    points = np.unique(np.linspace(0, len(order) - 1, 200).astype(int))

    def row(at: int, *more: object) -> list[object]:
        source = rows[audit.rows[at]]
        text = as_line(source.record)[:_MAX_CHARACTERS]
        return [text, as_text(audit.labels[at]), as_text(guesses[at]), *more, source.place]

    def winner(at: int) -> str:
        is_own, is_other = (same_labels(audit.labels[at], x[at]) for x in (guesses, found.others))
        return "this model" if is_own else other if is_other else "neither"

    differing = [
        at for at in order if found.others and not same_labels(guesses[at], found.others[at])
    ]
    confidence = "Mean confidence", found.metrics.mean_confidence, "should be near the accuracy"
    page = render(
        "evaluation.html",
        title=title,
        scope=found.scope(),
        figures=[*headline(found), confidence],
        other=other,
        comparison=list(comparison(found, other)),
        differences=[
            row(at, as_text(found.others[at]), winner(at)) for at in differing[:_N_DIFFERENCES]
        ],
        classes=list(class_rows(found)),
        n_classes=len(found.metrics.per_class),
        matrix=_matrix(found.metrics),
        curve=zip(coverages[points].tolist(), accuracies[points].tolist(), strict=True),
        cuts=[
            (f"{share:.0%}", f"{confidences[order[last]]:.3f}", f"{accuracies[last]:.1%}")
            for share, last in zip(_COVERAGES, lasts, strict=True)
        ],
        errors=[row(at, f"{confidences[at]:.0%}") for at in np.array(order)[~right][:_N_ERRORS]],
    )
    with staged(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    note(f"Wrote the report to {path}.")


def _matrix(metrics: Metrics) -> dict[str, list[tuple[int, float]]]:
    """Each cell's count, and its share of the row. Of many classes, those with the most errors."""
    counts, labels = np.array(metrics.confusion), list(metrics.per_class)
    n_errors = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-n_errors, kind="stable")[:_MAX_CLASSES_IN_MATRIX])
    sizes = [max(each.rows, 1) for each in metrics.per_class.values()]
    return {
        as_text(labels[at]): [(n, round(n / sizes[at], 2)) for n in counts[at, shown].tolist()]
        for at in shown
    }
