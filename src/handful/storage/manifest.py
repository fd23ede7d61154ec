"""handful.json, which says what a model folder holds. Reading it needs no torch."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import handful
from handful._util.outputs import is_leftover, staged
from handful.errors import HandfulError, listing
from handful.model.decision import Decision
from handful.model.seen import Seen
from handful.storage.migration import from_format_1, from_format_2

MANIFEST = "handful.json"
CARD = "README.md"
FORMAT_VERSION = 3
_WEIGHTS = (".safetensors", ".onnx")


def write(folder: Path, kind: Literal["trained", "export"], content: Mapping[str, Any]) -> None:
    """Describe the model, and the files that ``folder`` holds, which must all be there."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path for path in paths if path.name != CARD}
    content = {
        "format_version": FORMAT_VERSION,
        "handful_version": handful.__version__,
        "kind": kind,
        "files": {name: path.stat().st_size for name, path in files.items()},
        "checksums": {name: _checksum(path) for name, path in files.items()},
        "card": _checksum(folder / CARD),
        **content,
    }
    _write_json(folder / MANIFEST, content)
    for path in paths:  # safetensors makes its files private, whatever the umask says
        path.chmod((folder / MANIFEST).stat().st_mode)


def save_decision(folder: Path, decision: Decision) -> None:
    """Replace a model's decision, and leave its other files as they are."""
    content: dict[str, Any] = read(folder) | {
        "format_version": FORMAT_VERSION,
        "decision": decision.to_json(),
    }
    content["seen"] = Seen(content["seen"]).keyed().marks
    with staged(folder / MANIFEST) as draft:
        _write_json(draft, content)


def read(folder: Path) -> dict[str, Any]:
    """The manifest, migrated to the present format."""
    if not (folder / MANIFEST).is_file():
        problem = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise HandfulError(
            f"{folder} is not a trained handful model: {problem}. Give the folder that "
            "`handful train` wrote. A pretrained model goes to `handful train --model` first."
        )
    content = _read_json(folder / MANIFEST)
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise HandfulError(
            f"{folder} has format version {version}, and this handful reads up to "
            f"{FORMAT_VERSION}. Upgrade handful."
        )
    try:
        content = from_format_1(content) if version == 1 else content
        content = from_format_2(content) if version in (1, 2) else content
        if not (version and all(isinstance(content[key], dict) for key in ("files", "checksums"))):
            raise KeyError("format_version")
    except (LookupError, TypeError) as error:
        raise damaged(folder, f"{MANIFEST} is not complete ({error})") from error
    return dict(content)


def read_checked(folder: Path) -> dict[str, Any]:
    """The manifest, once every file that it lists has been found whole."""
    content = read(folder)
    for name, size in content["files"].items():
        path = folder / name
        if not path.is_file():
            raise damaged(folder, f"{name} is missing")
        # Text files may have had their line ends changed, so they are parsed and not measured.
        if path.suffix == ".json":
            _read_json(path)
        elif path.suffix in _WEIGHTS and (found := path.stat().st_size) != size:
            raise damaged(folder, f"{name} has {found:,} bytes instead of {size:,}")
        if name in content["checksums"] and _checksum(path) != content["checksums"][name]:
            raise damaged(folder, f"{name} has changed since it was written")
    return content


def is_export(folder: Path) -> bool:
    return read(folder).get("kind") == "export"


def model_id(folder: Path) -> str:
    """A hash that is equal for copies of a model, and differs for any other."""
    content = read(folder)
    sums = content["checksums"] or [_checksum(folder / name) for name in content["files"]]
    return hashlib.sha256(json.dumps([content, sums]).encode()).hexdigest()


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but a model, since replacing it would delete that."""
    if not folder.is_dir():
        return
    content = read(folder) if (folder / MANIFEST).exists() else None
    own = {MANIFEST, CARD, *content["files"]} if content else set()
    if content and _is_edited(folder / CARD, content.get("card")):
        raise HandfulError(
            f"{folder / CARD} has been edited, and the changes would be lost. Move it, or choose "
            "another output."
        )
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        is_junk = path.name in (".DS_Store", "Thumbs.db", "desktop.ini") or is_leftover(Path(name))
        if not (path.is_dir() or name in own or is_junk):
            raise HandfulError(
                f"{folder} holds {listing([name])}, which is no part of a handful model and "
                "would be lost. Move it, or choose another output."
            )


def damaged(folder: Path, problem: str) -> HandfulError:
    return HandfulError(
        f"The model in {folder} is damaged: {problem}. Copy the whole folder again, or retrain."
    )


def _is_edited(card: Path, written: object) -> bool:
    """``written`` is the card's checksum or, if only that is known, its number of lines."""
    return card.exists() and written not in (_checksum(card), len(card.read_bytes().splitlines()))


def _checksum(path: Path) -> str:
    """SHA-256. Git may change a text file's line ends, so they don't count."""
    with path.open("rb") as file:
        if path.suffix in _WEIGHTS:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    # One key a line: readable, where full indentation would give every label word four lines.
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="ascii")


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path.parent, f"{path.name} is cut short or unreadable") from error
