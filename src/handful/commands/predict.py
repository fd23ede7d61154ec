"""From a model and files of texts to the same files with predictions."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from handful._util.cluster import connect
from handful._util.outputs import STANDARD_STREAM
from handful.commands.coder import Coder, Extras
from handful.commands.shards import code_shards, find_shards
from handful.errors import HandfulError, note, plural
from handful.model.coded_sheet import Coding
from handful.storage.opening import find_folder, open_predictor
from handful.tables import ReadOptions, check_output, open_table
from handful.tables.sheets import claim_table


def predict_files(
    name: str,
    texts: Sequence[str],
    options: ReadOptions,
    coding: Coding,
    extras: Extras,
    *,
    labelled: Sequence[str],
    review: str | None,
    device: str | None,
    scheduler: str | None,
    output: str,
    output_format: str | None,
    force: bool,
) -> None:
    shards = find_shards(texts, output, output_format)
    if shards and review:
        raise HandfulError("--review takes one file of texts. Give one, or leave --review out.")
    if review and Path(review).resolve() == Path(output).resolve():
        raise HandfulError("--review and --output name the same file. Give each its own.")
    table = None if shards else open_table(texts[0], replace(options, each=False))
    folder = find_folder(name)
    inputs: list[str | Path] = [folder, *texts, *labelled]
    with ExitStack() as stack:
        if table:
            check_output(output, table, output_format)
            if review:
                check_output(review, table, selection=True)
            for path in (output, review):
                stack.enter_context(claim_table(path, force=force, inputs=inputs, source=table))
        cluster = stack.enter_context(connect(scheduler))
        model = open_predictor(folder, "cpu" if cluster else device)
        if review:
            coding = coding.for_review(model.decision, has_novelty=model.has_novelty)
        tables = [open_table(file, options) for file in labelled]
        coder = Coder(model, folder, options, coding, extras, tables, cluster, device)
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
