"""What is asked: labels and their codebook, prompts, label words and language."""

from handful.task.definition import Task

__all__ = ["Task"]
