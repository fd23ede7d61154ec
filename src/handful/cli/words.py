"""``handful words``."""

from typing import Annotated

import typer

from handful._util.markup import aligned
from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.errors import note


def words(
    model: shared.TrainedFolder,
    *,
    epochs: Annotated[
        bool, typer.Option("--epochs", help="Show how learned words changed, epoch by epoch.")
    ] = False,
    as_json: shared.AsJson = False,
) -> None:
    """Show the words that stand for each class, heaviest first."""
    from handful.classifier import load_classifier
    from handful.storage.opening import find_folder

    classifier = load_classifier(find_folder(model), "cpu")
    history = classifier.word_history_
    if as_json:
        show_json({"words": classifier.words_, "history": history})
    elif not any(classifier.words_.values()):
        note(
            f"{model} has no label words: only a prompt model does, which `train --model` adds. "
            "For the words behind its answers, use `handful predict --explain`."
        )
    elif epochs and history:
        rows = [
            (label, run, epoch, ", ".join(vote[label]))
            for label in classifier.words_
            for run, votes in enumerate(history, start=1)
            for epoch, vote in enumerate(votes, start=1)
        ]
        show(aligned([("label", "run", "epoch", "label words"), *rows]))
    else:
        if epochs:
            note("No words were learned, so they were the same in every epoch.")
        final = [(label, ", ".join(each)) for label, each in classifier.words_.items()]
        show(aligned([("label", "label words"), *final]))
