"""From a pool to its themes: sample, read, group, and find the copies."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from handful import defaults
from handful._util.outputs import claim_output
from handful._util.sampling import Candidates, candidate_limit, check_count, draw_candidates
from handful._util.seeds import as_seed
from handful.errors import HandfulError, note, plural
from handful.model.features import Features
from handful.model.predictions import predict
from handful.model.predictor import Predictor, check_novelty
from handful.predicting import inputs_of
from handful.records import Floats, Record, as_line, copy_key
from handful.selection.grouping import Theme, find_themes
from handful.selection.signals import load_trained, read_pool
from handful.storage.manifest import is_export
from handful.storage.opening import find_folder, open_predictor
from handful.tables import Inputs
from handful.tables.codebook import check_codebook_name, write_codebook
from handful.tables.inputs import as_tables, file_names
from handful.task import Task
from handful.task.codebook import Codebook
from handful.task.language import is_english, model_for

if TYPE_CHECKING:
    from handful.model.trained import Model


def themes(
    texts: Any,
    *,
    n: int | None = None,
    model: str | os.PathLike[str] | None = None,
    codebook: str | os.PathLike[str] | None = None,
    candidates: int | str | None = None,
    encoder: str | os.PathLike[str] | None = None,
    device: str | None = None,
    random_state: int | np.random.RandomState | None = defaults.SEED,
) -> list[dict[str, Any]]:
    """Groups of like texts, largest first, to draft labels from.

    Each is a dict of ``size``, ``keywords``, ``examples``, ``rows`` (the texts' positions), and a
    draft ``label`` and ``description``. Blank texts are in no group, and much-repeated ones, such
    as "No comment", are in groups of their own. Of a pool that is sampled, ``rows`` has only the
    sample's, and ``size`` is an estimate.

    Args:
        texts: The pool, in any form that ``Classifier`` takes.
        n: The most groups to make. By default, up to 20, by the number of texts.
        model: A trained model's or an export's folder. Only the texts that it finds unfamiliar
            are grouped. Any pool has some, so ``is_new`` marks the groups that are clearly new.
        codebook: Also write a draft codebook, with a label for each theme, to this new .xlsx or
            .csv file.
        candidates: How many distinct texts to read, as a random sample of the pool, or ``"all"``.
        encoder: The sentence encoder that reads the pool, by name or folder.
        device: ``"cpu"``, ``"cuda"`` or ``"mps"``. By default, the fastest present.
        random_state: The seed. None draws a new one.
    """
    asked = defaults.MAX_CANDIDATES if candidates is None else candidates
    limit = candidate_limit(asked, 1 if n is None else check_count("n", n, 1))
    path, folder = _new_codebook(codebook), find_folder(model) if model else None
    with claim_output(path, force=False, inputs=file_names(as_tables(texts)), also_read=[folder]):
        trained = load_trained(folder, device) if folder and not is_export(folder) else None
        predictor = trained or (open_predictor(folder, device) if folder else None)
        if predictor:
            check_novelty(predictor)
        inputs = inputs_of(predictor) if predictor else Inputs(Task())
        task, pool, seed = inputs.task, inputs.texts(texts), as_seed(random_state)
        drawn = _sample(pool, limit, seed, task)
        name = os.fspath(encoder) if encoder else None
        embeddings, novelty = _read(drawn.records, predictor, trained, name, device)
        lines, copies = list(map(as_line, drawn.records)), np.array(drawn.weights)
        found = find_themes(
            lines, embeddings, copies, n=n, novelty=novelty, taken=task.labels, seed=seed
        )
        if path and found:
            drafts = Codebook({each.label: each.description for each in found if each.description})
            write_codebook(path, [*task.labels, *(x.label for x in found)], task.codebook | drafts)
    return list(map(asdict, _with_copies(found, drawn.records, pool)))


def _new_codebook(name: str | os.PathLike[str] | None) -> Path | None:
    """No flag replaces one, since someone may have written definitions in it."""
    if name is None:
        return None
    check_codebook_name(path := Path(name))
    if path.exists():
        raise HandfulError(f"{path} exists. Choose another output, or delete it yourself.")
    return path


def _sample(pool: Iterable[Record], limit: int | None, seed: int, task: Task) -> Candidates:
    drawn = draw_candidates(pool, limit, seed, ignore=task.ignore, by_copies=True)
    if not drawn.records:
        raise HandfulError("Every row of the pool is blank. Check the text column.")
    if not drawn.is_whole_pool:
        note(
            f"Grouping a random {plural(len(drawn.records), 'text')} of the pool, so the sizes are "
            "estimates. --candidates all reads every one."
        )
    return drawn


def _read(
    records: Sequence[Record],
    model: Predictor | None,
    trained: "Model | None",
    encoder: str | None,
    device: str | None,
) -> tuple[Floats, Floats | None]:
    """The records' embeddings, and their novelty to a ``model``: ``trained``, or an export."""
    novelty = None
    if trained and trained.features and trained.novelty:  # which needs none of its other views
        blocks = read_pool(trained.features, records)
        novelty = trained.novelty(blocks.joined(), blocks.embeddings)
        if not encoder:
            return blocks.embeddings, novelty
    elif model:
        novelty = predict(model, records).novelty
    name = encoder or model_for(defaults.ENCODER, english=is_english(records))
    return read_pool(Features.of_encoder(name, device), records).embeddings, novelty


def _with_copies(
    found: Sequence[Theme], records: Sequence[Record], pool: Iterable[Record]
) -> list[Theme]:
    """The themes with positions in the ``pool``, copies too, in place of those in ``records``."""
    group_of = {copy_key(records[row]): g for g, each in enumerate(found) for row in each.rows}
    rows = defaultdict(list)
    for position, record in enumerate(pool):
        if (group := group_of.get(copy_key(record))) is not None:
            rows[group].append(position)
    return [replace(each, rows=rows[group]) for group, each in enumerate(found)]
