"""From a model's name to a folder on this machine, and what is known of its origin."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors
from huggingface_hub.utils import tqdm, validate_repo_id  # type: ignore[attr-defined]
from rich.filesize import decimal

from handful._util.outputs import NO_ROOM, write_error
from handful._util.progress import Advance, ignore, track
from handful.errors import HandfulError, note

_SECONDS_TO_ANSWER = 15
# A sentence encoder keeps its later steps in folders such as 1_Pooling and 2_Dense.
_OWN_FILE = re.compile(r"(\d+_\w+/)?[^/]+")
_SMALL_FILES = (".json", ".txt", ".model", ".codes", "README.md")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
# A model loads without most of these, but then reads its texts differently.
_CONFIGURATION = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "[0-9]*_*/config.json",
]


def locate(name: str) -> Path:
    """A folder as it is, a cached model without asking anybody, or else a download."""
    if folder := _on_this_machine(name):
        return folder
    if not _is_hub_name(name):
        raise HandfulError(
            f"There is no model folder {name}. Check the path, or give a name from "
            "huggingface.co such as FacebookAI/roberta-base."
        )
    try:
        return _download(name)
    except Exception as error:  # the client's network errors share no base class
        raise _download_error(name, error) from error


def download_files(name: str, first: str, files: Sequence[str]) -> Path:
    """The folder of a model's ``first`` file, once it has the others too, under one progress bar.

    File by file, since ``snapshot_download`` asks for a listing that some mirrors don't offer.
    """
    folder = Path(str(hub.hf_hub_download(name, first, tqdm_class=_bar(ignore)))).parent
    if missing := [file for file in files if not (folder / file).exists()]:
        size = sum(hub.hf_hub_download(name, x, dry_run=True).file_size or 0 for x in missing)
        note(f"Downloading {name} ({decimal(size)}). This happens once.")
        with track("Downloading", size) as advance:
            for file in missing:
                hub.hf_hub_download(name, file, revision=folder.name, tqdm_class=_bar(advance))
    return folder


def public_name(name: str) -> str:
    """A Hub name as it is. Of a folder only the last part, since the rest is the user's own."""
    if _is_hub_name(name):
        return name
    return PureWindowsPath(Path(name).expanduser().resolve()).name  # splits at either slash


def shareable_name(name: str) -> str:
    """``public_name``, with "./" before a folder's so that it is not taken for a Hub name."""
    return name if _is_hub_name(name) else f"./{public_name(name)}"


def describe_origin(name: str) -> dict[str, str | None]:
    return {"name": public_name(name), "revision": revision_of(name), "licence": licence_of(name)}


def revision_of(name: str) -> str | None:
    """The commit of a cached model. None for a folder."""
    folder = _on_this_machine(name) if _is_hub_name(name) else None
    return folder.name if folder else None


def licence_of(name: str) -> str | None:
    """What the card of a folder or a cached model declares."""
    folder = _on_this_machine(name)
    try:
        licence = hub.metadata_load(folder / "README.md")["license"]  # type: ignore[index, operator]
    except Exception:  # no model, no card, no header, no licence, or any of YAML's errors
        return None
    return licence if isinstance(licence, str) else None


def _is_hub_name(name: str) -> bool:
    try:
        validate_repo_id(name)
    except hub_errors.HFValidationError:
        return False
    return not Path(name).is_dir()


def _on_this_machine(name: str) -> Path | None:
    if not _is_hub_name(name):
        folder = Path(name).expanduser()
        return folder if folder.is_dir() else None
    try:
        found = hub.snapshot_download(name, allow_patterns=_CONFIGURATION, local_files_only=True)
    except hub_errors.LocalEntryNotFoundError:
        return None
    folder = Path(str(found))
    has_vocabulary = any(any(folder.glob(p)) for p in ("tokenizer.json", "vocab.*", "*.model"))
    has_steps = all((step / "config.json").exists() for step in folder.glob("[0-9]*_*"))
    has_weights = any(_has(folder, each) for each in _WEIGHTS)
    return folder if has_vocabulary and has_steps and has_weights else None


def _has(folder: Path, weights: str) -> bool:
    """Whether the weights are all there, in one file or in shards."""
    index = folder / f"{weights}.index.json"
    files = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else [weights]
    return all((folder / file).exists() for file in set(files))


def _download(name: str) -> Path:
    info = hub.model_info(name, timeout=_SECONDS_TO_ANSWER)
    files = [each.rfilename for each in info.siblings or () if _OWN_FILE.fullmatch(each.rfilename)]
    wanted = [file for file in files if file.endswith(_SMALL_FILES)]
    for step in {PurePosixPath(file).parent for file in files if "/" in file}:
        wanted += _weights_in(step, files)
    # The network's weights come last, so that their presence shows that a download has finished.
    return download_files(name, "config.json", [*wanted, *_weights_in(PurePosixPath(), files)])


def _bar(advance: Advance) -> type[tqdm]:
    """What the client takes for a file's own progress bar."""

    class Bar(tqdm):
        def __init__(self, initial: int = 0, **_: object) -> None:
            super().__init__(disable=True)
            advance(initial)

        def update(self, n: float = 1) -> None:
            advance(n)

        def update_transfer(self, *_: object, **__: object) -> None:
            """Without these two, Xet storage makes a second bar, which counts the bytes again."""

        set_transfer_postfix_str = update_transfer

    return Bar


def _weights_in(folder: PurePosixPath, files: Sequence[str]) -> list[str]:
    """A folder's weights in the first format that it has."""
    for whole in map(PurePosixPath, _WEIGHTS):
        patterns = (whole.name, f"*-of-*{whole.suffix}")
        paths = [path for path in map(PurePosixPath, files) if path.parent == folder]
        if found := [str(path) for path in paths if any(map(path.match, patterns))]:
            return found
    return []


def _download_error(name: str, error: Exception) -> HandfulError:
    if isinstance(error, OSError) and (error.filename or error.errno in NO_ROOM):
        return write_error(Path(hub.constants.HF_HUB_CACHE), error)
    # The client reports some refusals as a miss in the cache.
    responses = (getattr(each, "response", None) for each in (error, error.__cause__))
    statuses = {getattr(response, "status_code", None) for response in responses}
    if 403 in statuses or isinstance(error, hub_errors.GatedRepoError):
        return HandfulError(
            f"huggingface.co refuses you {name!r}. It may be gated: accept its terms at "
            f"https://huggingface.co/{name}, and run `hf auth login`."
        )
    if statuses & {401, 404}:
        return HandfulError(
            f"{name!r} is neither a folder nor a model that huggingface.co offers you. "
            "Check the spelling; for a private model, run `hf auth login` first."
        )
    return HandfulError(
        f"{name} is not all on this machine, and huggingface.co cannot be reached "
        f"({type(error).__name__}). Connect once to download it, or run "
        f"`hf download {name} --local-dir FOLDER` elsewhere and give FOLDER in place of the name."
    )
