"""From a model and labelled files to its figures."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from handful._util.outputs import claim, claim_output, staged
from handful.errors import HandfulError, listing, note, plural, warn
from handful.model.predictor import Predictor, all_probabilities
from handful.model.routing import audit_thresholds, with_thresholds
from handful.quality.metrics import Evaluation, evaluate
from handful.quality.report import render_report
from handful.quality.thresholds import Threshold, check_precision
from handful.records import Examples, Label, RowLabel, each_label, is_blank
from handful.storage.manifest import save_decision
from handful.storage.opening import find_folder, open_predictor
from handful.tables import ReadOptions, read_annotations


def evaluate_files(
    name: str,
    labelled: Sequence[str],
    options: ReadOptions,
    *,
    precision: float | None,
    save: bool,
    device: str | None,
    report: Path | None,
    force: bool,
) -> tuple[Evaluation, dict[Label, Threshold] | None]:
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise HandfulError(f"The report is a web page. Name it {report.stem}.html.")
    folder = find_folder(name)
    if precision is not None:
        check_precision(precision)
    elif save:
        raise HandfulError("--save stores the thresholds for a precision. Add --precision 0.9.")
    if save and folder != Path(name).expanduser():
        raise HandfulError(f"{name} is on the Hub. Download it to a folder to --save in it.")
    with (
        claim_output(report, force=force, inputs=[folder, *labelled]),
        claim(folder, force=True, folder=True) if save and folder.is_dir() else nullcontext(),
    ):
        model = open_predictor(folder, device)
        examples = read_audit(model, labelled, options)
        _check_known(examples.labels, model.labels)
        probabilities = all_probabilities(model, examples.records)
        predictions = list(map(model.decision.row_label, model.decision.likeliest(probabilities)))
        confidences = model.decision.confidences(probabilities)
        result = evaluate(examples.labels, predictions, confidences, model.labels)
        if seen := model.has_seen(examples.records):
            result = replace(result, trained_rows=sum(seen))
        if absent := [label for label, each in result.per_class.items() if not each.rows]:
            note(
                f"No row is labelled {listing(absent)}, so the figures say nothing of those texts."
            )
        thresholds = None
        if precision is not None:
            truths = examples.labels
            thresholds = audit_thresholds(model.decision, probabilities, truths, seen, precision)
            if save:
                save_decision(folder, with_thresholds(model.decision, thresholds, precision))
                note(f"Saved the thresholds in {folder}, which now leaves less sure rows blank.")
        elif model.decision.thresholds:
            note("These figures count every row, also those below the model's thresholds.")
        if report:
            title = f"{Path(name).name} on {', '.join(Path(file).name for file in labelled)}"
            page = render_report(title, result, examples, predictions, confidences)
            with staged(report) as draft:
                draft.write_text(page, encoding="utf-8", errors="replace")
            note(f"Wrote the report to {report}.")
    return result, thresholds


def read_audit(model: Predictor, files: Sequence[str], options: ReadOptions) -> Examples:
    """The labelled rows that the model would read."""
    options = replace(options, multi_label=model.decision.multi_label)
    found, fields = read_annotations(
        files, options, model.fields, model.columns, model.labels, purpose="audit"
    )
    found = [x for x in found if x.label is not None]
    examples = Examples(
        [x.record for x in found], [x.label for x in found], fields, [x.place for x in found]
    )
    kept = [row for row, x in enumerate(examples.records) if not is_blank(x, model.decision.ignore)]
    if not kept:
        raise HandfulError("The model's task ignores all of these texts. Give it others.")
    return examples.take(kept)


def _check_known(rows: Sequence[RowLabel], known: Sequence[Label]) -> None:
    labels = [label for row in rows for label in each_label(row)]
    if unknown := [label for label in labels if label not in known]:
        problem = (
            f"The model knows the labels {listing(known)}, but not "
            f"{listing(list(dict.fromkeys(unknown)))}"
        )
        if len(unknown) == len(labels):
            raise HandfulError(f"{problem}. Use the model's names, or another --label-column.")
        warn(f"{problem}. That counts as {plural(len(unknown), 'error')}.")
