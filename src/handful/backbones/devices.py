"""Where the model runs, and in what precision."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import psutil
import torch

from handful.errors import HandfulError, note, unknown_name

Work = TypeVar("Work", bound=Callable[..., Any])

_MIN_FREE_BYTES = 1.5e9  # for the default networks to predict


def pick_device(name: str | None) -> torch.device:
    """The named device, or for None and ``"auto"`` the fastest one that can serve."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if name in (None, "auto"):
        present = (torch.device(kind) for kind, count in counts.items() if count)
        return next(each for each in present if each.type == "cpu" or _can_serve(each))
    kind, _, index = str(name).partition(":")
    if kind not in counts or not (index or "0").isdecimal():
        raise unknown_name("device", name, ["auto", *counts, "cuda:N"])
    if int(index or 0) >= counts[kind]:
        raise HandfulError(
            f"PyTorch finds no device {name!r} here. Leave the device out to use the best one."
        )
    # safetensors knows no "cpu:0".
    return torch.device(str(name) if kind == "cuda" else kind)


def _can_serve(device: torch.device) -> bool:
    """A card may be full, or too old for this build of torch."""
    with suppress(RuntimeError):
        if torch.ones(1, device=device).item() and free_memory(device) >= _MIN_FREE_BYTES:
            return True
    note(f"Not using {device}: it is short of memory, or this PyTorch cannot run on it.")
    return False


def cpu_if_too_large(work: Work) -> Work:
    """Repeat ``work(..., device=None)`` on the CPU if the accelerator runs out of memory."""

    @wraps(work)
    def attempt(*args: Any, device: str | None, **kwargs: Any) -> Any:
        try:
            return work(*args, device=device, **kwargs)
        except RuntimeError as error:  # MPS has no class of its own for it
            if "out of memory" not in str(error):
                raise
            if device not in (None, "auto"):
                reason = ". ".join(str(error).split(". ")[:2]).rstrip(".")
                raise HandfulError(f"{reason}. Use --device cpu, or a smaller --model.") from error
        note("The accelerator has too little memory for this, so the CPU takes over.")
        return work(*args, device="cpu", **kwargs)

    return cast(Work, attempt)


def mixed_precision(device: torch.device, *, on_cpu: bool) -> AbstractContextManager[object]:
    """bfloat16 on the GPUs that have it and, if ``on_cpu``, on the CPUs that have AMX.

    Unlike float16, it needs no loss scaling. It is for training only: under autocast, an answer
    would depend on its batch.
    """
    if device.type == "cuda":
        is_faster = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_faster = on_cpu and device.type == "cpu" and _cpu_has("amx_bf16")
    return torch.autocast(device.type, torch.bfloat16) if is_faster else nullcontext()


@contextmanager
def fast_products() -> Iterator[None]:
    """Multiply float32 matrices with oneDNN where MKL is half as fast: on AMD's Zen 4 and later.

    torch's only switch for that is its leave to round to bfloat16, which oneDNN takes up on AMX
    alone. Without AMX, the products keep their precision. A caller's own choice stands.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    if not _has_bfloat16_without_amx() or matmul.fp32_precision != "none":
        yield
        return
    matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = "none"


def has_fast_int8(device: torch.device) -> bool:
    """Whether the CPU has VNNI, without which torch multiplies integers slower than floats."""
    return device.type == "cpu" and _cpu_has("avx512_vnni")


def _has_bfloat16_without_amx() -> bool:
    return _cpu_has("avx512_bf16") and not _cpu_has("amx_tile")


@cache
def _cpu_has(feature: str) -> bool:
    # Older versions of torch cannot tell.
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(features.get(feature))


def arithmetic_of(device: torch.device) -> tuple[str, str]:
    """What results depend on beside their inputs, since a caller may let torch round."""
    backend: Any = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    return device.type, backend.matmul.fp32_precision


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Seed dropout and allow gradients, leaving the caller's state as it was."""
    accelerators = [] if device.type == "cpu" else [device]
    kind = device.type if accelerators else "cuda"
    with torch.random.fork_rng(accelerators, device_type=kind), torch.enable_grad():
        torch.manual_seed(seed)
        yield


def token_budget(device: torch.device) -> int:
    """Tokens per forward pass. On a CPU, more only push activations out of the cache."""
    return 1024 if device.type == "cpu" else 8192


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, RuntimeError):  # Windows, with its performance counters off
        free += psutil.swap_memory().free
    return free
