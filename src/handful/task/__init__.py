"""What is asked: labels and their codebook, prompts, label words and language."""

from importlib import import_module
from typing import Any

from handful.task.definition import Task

__all__ = ["Task"]


def read_task(source: Any) -> Task:
    return import_module("handful.tables").read_task(source)  # type: ignore[no-any-return]
