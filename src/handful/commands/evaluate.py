"""From a model and labelled files to its figures."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from handful._util.outputs import claim, claim_output
from handful.annotations import Annotation, in_present_names
from handful.commands.reading import annotations_for
from handful.errors import HandfulError, listing, note
from handful.figures.evaluation import Evaluation
from handful.figures.jobs import evaluate_model
from handful.model.predictor import Predictor
from handful.quality.precision import check_precision
from handful.reports.evaluation import check_name, write_evaluation
from handful.storage.manifest import MANIFEST, save_decision
from handful.storage.opening import find_folder, open_predictor
from handful.tables import ReadOptions, find_fields, open_table
from handful.tables.fields import cell_at
from handful.tables.headings import lookup
from handful.tables.label_column import LabelColumn
from handful.tables.labelled import annotations_in


def evaluate_files(
    name: str,
    files: Sequence[str],
    options: ReadOptions,
    *,
    labelled: Sequence[str],
    against: str | None,
    precision: float | None,
    save: bool,
    device: str | None,
    report: Path | None,
    force: bool,
) -> Evaluation:
    if report:
        check_name(report)
    folder = find_folder(name)
    if precision is not None:
        check_precision(precision)
    elif save:
        raise HandfulError("--save stores the thresholds for a precision. Add --precision 0.9.")
    if save and folder != Path(name).expanduser():
        raise HandfulError(f"{name} is on the Hub. Download it to a folder to --save in it.")
    with (
        claim_output(report, force=force, inputs=[folder, *files, *labelled], also_read=[against]),
        claim(folder, force=True, folder=True) if save and folder.is_dir() else nullcontext(),
    ):
        model = open_predictor(folder, device)
        found, rows = evaluate_model(
            model,
            annotations_for(model, files, options, "audit"),
            labelled=annotations_for(model, labelled, options, None, model.columns),
            against=_other(against, model, files, options, device) if against else None,
            precision=precision,
        )
        if save and found.thresholds:
            save_decision(folder, found.thresholds.decision())
            note(
                f"Saved the thresholds in {folder}, which now answers "
                f"{found.thresholds.coverage:.0%} of texts and leaves the others blank."
            )
        elif model.decision.thresholds and precision is None:
            note("These figures count every row, also those below the model's thresholds.")
        if report:
            title = f"{Path(name).name} on {', '.join(Path(file).name for file in files)}"
            write_evaluation(found, rows, report, title=title, other=against or "")
    return found


def _other(
    name: str, model: Predictor, files: Sequence[str], options: ReadOptions, device: str | None
) -> Predictor | list[Annotation]:
    """A model's folder comes first, then a column of the files, then a model on the Hub."""
    if (Path(name).expanduser() / MANIFEST).exists():
        return open_predictor(find_folder(name), device)
    tables = [open_table(file, options.for_model(model.decision.task)) for file in files]
    answers, has_column = [], False
    for table in tables:
        if column := lookup(name, table.columns):
            fields, has_column = find_fields(table, model.fields, model.columns), True
            read = LabelColumn(column, cell_at(table.columns, column))
            answers += annotations_in(table, fields, read, model.labels)
    if has_column:
        return in_present_names(answers, model.labels, model.decision.codebook)
    if (folder := find_folder(name)).is_dir():
        return open_predictor(folder, device)
    raise HandfulError(
        f"{name!r} is neither a model's folder nor a column of {tables[0].name}, which has "
        f"{listing(tables[0].columns, 20)}. Give one of those to --against."
    )
