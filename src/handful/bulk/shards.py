"""Predicting many files into a folder. A repeat passes over those that are done."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from handful._util.outputs import STANDARD_STREAM, Names, claim, staged
from handful.bulk.coder import Coder
from handful.errors import HandfulError, listing, note, plural, warn
from handful.tables import check_output, open_table
from handful.tables.inputs import file_names
from handful.tables.sheets import claim_table

_TABLES = (".parquet", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".sav")
_DONE = ".handful-done.json"


def find_shards(texts: Sequence[str], output: str, output_format: str | None) -> dict[Path, Path]:
    """Each input by its output's path within the folder. Empty for one table, into one file."""
    found = {name: _shards_in(Path(name)) for name in texts}
    is_folder = output.endswith(("/", os.sep)) or Path(output).is_dir()
    if len(texts) == 1 and not found[texts[0]] and not is_folder:
        return {}
    if STANDARD_STREAM in (output, *texts) or (_is_table(Path(output)) and not is_folder):
        raise HandfulError(
            "Several files of texts are each predicted into a file of their own. Give them by "
            "name, and a folder as the output, such as -o predictions/"
        )
    pairs = [
        (_renamed(shard.relative_to(name) if shards else Path(shard.name), output_format), shard)
        for name, shards in found.items()
        for shard in shards or [Path(name).resolve() if name in (".", "..") else Path(name)]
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
    if folder.is_file():
        raise HandfulError(f"{folder} exists and is not a folder. Choose another output.")
    # The record is claimed throughout, so that no other command writes to the folder meanwhile.
    with claim(folder / _DONE, force=True, inputs=inputs):
        done, n_reused = _Done(folder), 0
        labels = [table.digest() for table in coder.labelled]
        job = coder.model_id, coder.options, coder.coding, coder.extras, labels
        for number, (name, shard) in enumerate(shards.items(), start=1):
            table, output = open_table(shard, replace(coder.options, each=False)), folder / name
            digest = hashlib.sha256(ascii((job, table.digest())).encode()).hexdigest()
            if done.digests.get(name.as_posix()) == digest and output.exists():
                n_reused += 1
                continue
            note(f"File {number:,} of {len(shards):,}: {shard}")
            check_output(output, table, output_format)
            sources: list[str | Path] = [coder.folder, shard, *file_names(coder.labelled)]
            with claim_table(output, force=force, inputs=sources, source=table):
                # An output appears whole or not at all, so a new one is done once it is there.
                done.set(name, None if output.exists() else digest)
                coder.code(table, str(output), output_format)
                done.set(name, digest)
    reused = f", of which {n_reused:,} had been done before" if n_reused else ""
    note(f"{folder} has the predictions of {plural(len(shards), 'file')}{reused}.")
    if others := [x for x in done.digests if Path(x) not in shards and (folder / x).exists()]:
        note(f"It also holds those of {listing(others, 3)}, from an earlier command.")


class _Done:
    """For each output in a folder, a digest of all that it was made from."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / _DONE
        self.digests: dict[str, str | None] = {}
        with suppress(FileNotFoundError, ValueError):
            self.digests = json.loads(self._path.read_bytes())

    def set(self, name: Path, digest: str | None) -> None:
        if self.digests.get(name.as_posix()) != digest:
            self.digests[name.as_posix()] = digest
            with staged(self._path) as draft:
                draft.write_text(json.dumps(self.digests, indent=1), encoding="ascii")


def _shards_in(folder: Path) -> list[Path]:
    """Empty unless most of its files are tables. Otherwise it is a folder of texts, or a file.

    As Spark and Arrow do, this passes over names that begin with "." or "_".
    """
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = [x for x in names if not any(p.startswith((".", "_", "README")) for p in x.parts)]
    others = [name.as_posix() for name in files if not _is_table(name)]
    if 2 * len(others) >= len(files):
        return []
    if others:
        warn(f"{folder}: skipped {plural(len(others), 'other file')}: {listing(others, 3)}.")
    return [folder / name for name in files if _is_table(name)]


def _is_table(path: Path) -> bool:
    return _unpacked(path).suffix.lower() in _TABLES


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _renamed(name: Path, output_format: str | None) -> Path:
    name = _unpacked(name)
    if output_format:
        return name.with_suffix(f".{output_format}")
    return name if _is_table(name) else name.with_suffix(".csv")
