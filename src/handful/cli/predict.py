"""``handful predict``."""

from typing import Annotated

import typer

from handful import defaults
from handful.cli import options as shared
from handful.cli.table_options import OutputFormat, reads_tables
from handful.tables import ReadOptions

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
    from handful.commands.coder import Extras
    from handful.commands.predict import predict_files
    from handful.model.coded_sheet import Coding

    predict_files(
        model,
        texts,
        options,
        Coding(min_confidence, max_novelty, bool(labelled), novelty, probabilities),
        Extras(explain, model_id),
        labelled=labelled or (),
        review=review,
        device=device,
        scheduler=scheduler,
        output=output,
        output_format=output_format,
        force=force,
    )
