"""handful against SetFit and other peers, on the same rows.

Parts are the systems, of which `setfit` needs `pip install setfit`. Those with `defined` in their
name read DATA/TASK/codebook.csv. This times nothing, so the machine may be busy.
"""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks import common, scores, tasks
from benchmarks.reuse import reuse_features
from handful import Classifier, defaults
from handful.backbones.entailment import Entailment
from handful.backbones.readers import Reader
from handful.task.language import model_for

CPU = torch.device("cpu")
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"


def train_recipe(
    given: tasks.Given,
    recipe: str = "default",
    *,
    defined: bool = False,
    pool: bool = False,
    per_class: int | None = None,
    weak: Any = None,
    **settings: object,
) -> Classifier:
    """``per_class`` keeps only the first rows of each class."""
    rows, seen = [], Counter[str]()
    for text, label in zip(given.texts, given.labels, strict=True):
        seen[str(label)] += 1
        if per_class is None or seen[str(label)] <= per_class:
            rows.append((text, label))
    task = {"labels": {x: {"description": y} for x, y in given.definitions.items()}}
    classifier = Classifier(recipe=recipe, task=task if defined else None, settings=settings)
    if not rows:
        classifier.set_params(labels=sorted(set(given.labels)))
    with warnings.catch_warnings(action="ignore"):
        texts, labels = [text for text, _ in rows], [label for _, label in rows]
        return classifier.fit(texts, labels, pool=given.pool if pool else None, weak=weak)


def train_embeddings(given: tasks.Given) -> Any:
    """SetFit's backbone, frozen, with logistic regression."""
    name = model_for(defaults.ENCODER, english=given.task not in tasks.LANGUAGES)
    embed = FunctionTransformer(Reader.of_encoder(name, CPU, int8=False).embed)
    head = LogisticRegression(C=100, max_iter=1000)
    if given.task in tasks.SEVERAL_LABELS:
        head = OneVsRestClassifier(head.set_params(class_weight="balanced"))
    return make_pipeline(embed, head).fit(given.texts, scores.targets(given, given.labels))


def train_setfit(given: tasks.Given) -> Any:
    from benchmarks import setfit_peer

    return setfit_peer.train(given)


def zero_shot(given: tasks.Given) -> Any:
    """The entailment model as it is: the truest definition wins, and "not X" has even odds."""
    network, labels = Entailment.named(defaults.ENTAILMENT, CPU), np.array(list(given.definitions))

    def predict(texts: list[str]) -> Any:
        verdicts = [
            network.embed([(text, own) for text in texts])[:, 0] if own else np.zeros(len(texts))
            for own in given.definitions.values()
        ]
        return labels[np.argmax(verdicts, axis=0)]

    return SimpleNamespace(predict=predict)


SYSTEMS: dict[str, Callable[[tasks.Given], Any]] = {
    "embeddings": train_embeddings,
    "setfit": train_setfit,
    "zero-shot": zero_shot,
    "fast": partial(train_recipe, recipe="fast"),
    "fast-pool": partial(train_recipe, recipe="fast", pool=True),
    "multilingual": partial(train_recipe, recipe="fast", entailment=MULTILINGUAL),
    "default": train_recipe,
    "default-pool": partial(train_recipe, pool=True),
    "prompts": partial(train_recipe, entailment=None),
    "prompts-pool": partial(train_recipe, pool=True, entailment=None),
    "defined": partial(train_recipe, defined=True),
    "defined-pool": partial(train_recipe, defined=True, pool=True),
    "defined-student": partial(train_recipe, defined=True, pool=True, max_shortfall=1),
    "defined-teachers": partial(train_recipe, defined=True, pool=True, max_shortfall=-1),
    "defined-4": partial(train_recipe, defined=True, pool=True, per_class=4),
    "defined-0": partial(train_recipe, defined=True, pool=True, per_class=0),
    "default-0": partial(train_recipe, pool=True, per_class=0),
}


def figures(model: Any, given: tasks.Given, test: list[common.Row]) -> dict[str, Any]:
    texts = tasks.texts(test)
    if not isinstance(model, Classifier):
        return scores.score(given, test, np.asarray(model.predict(texts)))
    probabilities = model.predict_proba(texts)
    views = {"views": len(model._predictor().views)}
    if given.task in tasks.SEVERAL_LABELS:
        return scores.score(given, test, probabilities >= 0.5) | views
    answers = model.classes_[probabilities.argmax(1)]
    found, true = Counter(answers.tolist()), Counter(common.labels(test))
    own = views | {
        "confidence": round(100 * float(probabilities.max(1).mean()), 1),
        "classes within a factor of 2": sum(n / 2 <= found[x] <= 2 * n for x, n in true.items()),
        "classes": len(true),
    }
    if model.estimate_:
        own["interval"] = [round(100 * end, 1) for end in model.estimate_["balanced_interval"]]
    return scores.score(given, test, answers) | own


def measure(system: str, data: Path, task: str, seed: int) -> dict[str, Any]:
    given, test = tasks.draw(data, task, seed)
    return figures(SYSTEMS[system](given), given, test)


if __name__ == "__main__":
    parser = common.make_parser(__doc__, list(SYSTEMS))
    parser.add_argument("--tasks", nargs="+", choices=tasks.TASKS, default=tasks.DEFINED)
    parser.add_argument("--sets", nargs="+", type=int, default=[1, 2, 3], help="their seeds")
    options = parser.parse_args()
    reuse_features()
    for number, task_name, name in product(options.sets, options.tasks, options.only):
        arguments = name, options.data, task_name, number
        common.measure_once("peers", f"{task_name} {name} {number}", measure, *arguments)
