"""Predicting many files into a folder. A repeat passes over those that are done."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handful._util.outputs import STANDARD_STREAM, Names, staged
from handful.commands.coder import Coder
from handful.errors import HandfulError, listing, note, plural
from handful.tables import check_output, open_table
from handful.tables.sheets import claim_table

_SHARDS = (".parquet", ".csv", ".tsv", ".jsonl")
_WRITTEN = (*_SHARDS, ".json", ".xlsx", ".sav")
_DONE = ".handful-done.json"  # for each output, a digest of all that it was made from


def find_shards(texts: Sequence[str], output: str, output_format: str | None) -> dict[Path, Path]:
    """Each input by its output's path within the folder. Empty for a single table."""
    found = {name: _shards_in(Path(name)) for name in texts}
    if len(texts) == 1 and not found[texts[0]]:
        return {}
    if (
        output == STANDARD_STREAM
        or Path(output).suffix.lower() in _WRITTEN
        or STANDARD_STREAM in texts
    ):
        raise HandfulError(
            "Several files of texts are each predicted into a file of their own. Give them by "
            "name, and a folder as the output, such as -o predictions."
        )
    pairs = [
        (_renamed(shard.relative_to(name) if shards else Path(shard.name), output_format), shard)
        for name, shards in found.items()
        for shard in shards or [Path(name)]
    ]
    if clashes := [str(name) for name, n in Counter(name for name, _ in pairs).items() if n > 1]:
        raise HandfulError(
            f"Several of the files would be written to {listing(clashes)}. Rename them, or give "
            "the folder that holds them all."
        )
    return dict(pairs)


def code_shards(
    coder: Coder,
    shards: dict[Path, Path],
    folder: Path,
    output_format: str | None,
    *,
    inputs: Names,
    force: bool,
) -> None:
    # The record is claimed throughout, so that no other command writes to the folder meanwhile.
    with claim_table(folder / _DONE, force=True, inputs=inputs):
        done = json.loads((folder / _DONE).read_bytes()) if (folder / _DONE).exists() else {}
        labels = [open_table(file, coder.options).digest() for file in coder.labelled]
        job, n_reused = (coder.model_id, coder.options, coder.coding, coder.extras, labels), 0
        for name, shard in shards.items():
            table, output = open_table(shard, replace(coder.options, each=False)), folder / name
            digest = hashlib.sha256(ascii((job, table.digest())).encode()).hexdigest()
            is_own = done.get(name.as_posix()) == digest
            if is_own and output.exists():
                n_reused += 1
                continue
            check_output(output, table, output_format)
            with claim_table(output, force=force, inputs=[coder.folder, shard], source=table):
                # Noted first: an output appears whole or not at all, so one that is there is done.
                output.unlink(missing_ok=True)
                done[name.as_posix()] = digest
                with staged(folder / _DONE) as draft:
                    draft.write_text(json.dumps(done, indent=1), encoding="ascii")
                coder.code(table, str(output), output_format)
    reused = f", of which {n_reused:,} had been done before" if n_reused else ""
    note(f"{folder} has the predictions of {plural(len(shards), 'file')}{reused}.")


def _shards_in(folder: Path) -> list[Path]:
    """As Spark and Arrow do, this passes over names that begin with "." or "_"."""
    found = (path for path in folder.rglob("*") if path.is_file())
    files = [
        x for x in found if not any(p.startswith((".", "_")) for p in x.relative_to(folder).parts)
    ]
    shards = sorted(file for file in files if file.suffix.lower() in _SHARDS)
    return shards if 2 * len(shards) >= len(files) else []  # else it is a folder of texts


def _renamed(name: Path, output_format: str | None) -> Path:
    if output_format:
        return name.with_suffix(f".{output_format}")
    return name if name.suffix.lower() in _WRITTEN else name.with_suffix(".csv")
