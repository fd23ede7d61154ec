"""Reading and writing safetensors files."""

import errno
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from handful.backbones.pretrained import quiet_transformers


def load_weights(path: Path, device: object = "cpu") -> dict[str, Tensor]:
    """Read rather than mapped, since Windows cannot replace a mapped file."""
    return load_file(path, str(device), backend="pread")


def save_weights(
    weights: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None
) -> None:
    with _as_os_error():
        save_file({name: w.cpu().contiguous() for name, w in weights.items()}, path, metadata)


def save_pretrained(
    model: Any, tokenizer: Any, folder: Path, *, halve_if_exact: bool = False
) -> None:
    """``halve_if_exact`` writes float16, if the weights were published so and thus lose nothing."""
    weights = None
    if halve_if_exact and all(torch.equal(x, x.half().float()) for x in model.parameters()):
        weights = {
            k: x.half() if x.is_floating_point() else x for k, x in model.state_dict().items()
        }
    with quiet_transformers(), _as_os_error():
        model.save_pretrained(folder, state_dict=weights)
        tokenizer.save_pretrained(folder)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """safetensors reports a full disk as its own error, with the system's code in the text."""
    try:
        yield
    except SafetensorError as error:
        found = re.search(r"os error (\d+)", str(error))
        if found and sys.platform == "win32":  # a Win32 code, from which Python finds the errno
            raise OSError(None, str(error), None, int(found[1])) from error
        code = int(found[1]) if found else errno.EIO
        raise OSError(code, os.strerror(code)) from error
