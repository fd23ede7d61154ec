"""``handful predict``."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from handful import defaults
from handful._util.cluster import connect
from handful._util.outputs import STANDARD_STREAM
from handful.cli import options as shared
from handful.cli.table_options import OutputFormat, open_files, reads_tables
from handful.errors import HandfulError, note, plural
from handful.tables import ReadOptions, check_output, open_table
from handful.tables.sheets import claim_table

_TEXTS = "A table of texts, or - for stdin. Several, or a folder of shards, go to a folder."
_EXPLAIN = "Add the words that each answer depends on most and, with --labelled, the nearest row."
_MODEL_ID = "Add a column that names the model, by the start of its checksum."
_LABELLED = "A table whose labels win over the model's. Repeat it for several; the last wins."
_REVIEW = "Also write the unsure and novel rows, to label and give to `train`."
_MIN_CONFIDENCE = (
    f"Leave less sure predictions blank. By default 0, or {defaults.REVIEW_CONFIDENCE} where "
    "--review has nothing else to go by."
)
_NOVELTY = "Add how unlike the labelled texts each one is, from 0 to 1."
_MAX_NOVELTY = "Give no prediction to a text whose novelty is above this, such as 0.95."


@reads_tables
def predict(
    model: shared.AnyModel,
    texts: Annotated[list[str], typer.Argument(metavar="TEXTS...", help=_TEXTS)],
    *,
    output: shared.OutputFile = "-",
    labelled: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_LABELLED)] = None,
    review: Annotated[str | None, typer.Option(metavar="FILE", help=_REVIEW)] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each label.")
    ] = False,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help=_MIN_CONFIDENCE)
    ] = None,
    novelty: Annotated[bool, typer.Option("--novelty", help=_NOVELTY)] = False,
    max_novelty: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help=_MAX_NOVELTY)
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help=_EXPLAIN)] = False,
    model_id: Annotated[bool, typer.Option("--model-id", help=_MODEL_ID)] = False,
    device: shared.Device = None,
    scheduler: shared.Scheduler = None,
    output_format: OutputFormat = None,
    force: shared.Force = False,
    options: ReadOptions,
) -> None:
    """Add a prediction and its confidence to every row."""
    from handful.bulk.coder import Coder, Extras
    from handful.bulk.shards import code_shards, find_shards
    from handful.model.coded_sheet import Coding
    from handful.storage.opening import find_folder, open_predictor

    coding = Coding(min_confidence, max_novelty, bool(labelled), novelty, probabilities)
    shards = find_shards(texts, output, output_format)
    if shards and review:
        raise HandfulError("--review takes one file of texts. Give one, or leave --review out.")
    if review and Path(review).resolve() == Path(output).resolve():
        raise HandfulError("--review and --output name the same file. Give each its own.")
    table = None if shards else open_table(texts[0], replace(options, each=False))
    folder = find_folder(model)
    inputs: list[str | Path] = [folder, *texts, *(labelled or ())]
    with ExitStack() as stack:
        if table:
            check_output(output, table, output_format)
            if review:
                check_output(review, table, selection=True)
            for path in (output, review):
                stack.enter_context(claim_table(path, force=force, inputs=inputs, source=table))
        cluster = stack.enter_context(connect(scheduler))
        predictor = open_predictor(folder, "cpu" if cluster else device)
        if review:
            coding = coding.for_review(predictor.decision, has_novelty=predictor.has_novelty)
        tables, extras = open_files(labelled, options) or [], Extras(explain, model_id)
        coder = Coder(predictor, folder, options, coding, extras, tables, cluster, device)
        if table is None:
            code_shards(coder, shards, Path(output), output_format, inputs=inputs, force=force)
            return
        n_to_review = coder.code(table, output, output_format, review)
    if output != STANDARD_STREAM:
        note(f"Wrote {plural(table.count(), 'row')} to {output}.")
    if review:
        note(
            f"Wrote {plural(n_to_review, 'row')} to review to {review}. Label as many as you like, "
            "and give the file to `train` and to `predict --labelled`, after the earlier ones."
        )
