"""Label Studio's protocol for an ML backend."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fastapi import APIRouter
from pydantic import BaseModel

from handful._util.parts import in_parts
from handful.errors import HandfulError, listing, note, plural
from handful.model.decision import Prediction
from handful.model.predictor import Predictor
from handful.records import TEXT, Label, Record, each_label
from handful.serving.batching import MAX_REQUEST_TEXTS, Batcher, Refusal
from handful.serving.metrics import Monitoring
from handful.tables import to_records

MAX_TASKS_BYTES = 200_000_000  # it sends all the tasks that are selected in one request
_SECONDS_IT_WAITS = 100  # unless its ML_TIMEOUT_PREDICT says otherwise


class StudioTask(BaseModel):
    data: dict[str, Any]


class StudioRequest(BaseModel):
    tasks: list[StudioTask]
    label_config: str | None = None


@dataclass(frozen=True)
class _Question:
    """One tag of a labelling setup. The defaults are those of the setup that `select` prints."""

    kind: str = "choices"
    from_name: str = "label"
    to_name: str = TEXT
    data_key: str = TEXT
    paths: Mapping[str, list[str]] = field(default_factory=dict)  # a name -> what is stored for it

    def prediction(self, answer: Prediction) -> dict[str, Any]:
        if answer.label is None or answer.label == ():
            return {"result": [], "score": 0.0 if answer.label is None else answer.confidence}
        paths = [self.paths.get(_key(label), [str(label)]) for label in each_label(answer.label)]
        value = {self.kind: [path if self.kind == "taxonomy" else path[-1] for path in paths]}
        names = {"from_name": self.from_name, "to_name": self.to_name, "type": self.kind}
        return {"result": [names | {"value": value}], "score": answer.confidence}


def router(batcher: Batcher, metrics: Monitoring, version: str) -> APIRouter:
    routes, model = APIRouter(tags=["Label Studio"]), batcher.model

    @routes.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP", "model_class": "handful"}

    @routes.post("/setup")
    async def setup() -> dict[str, str]:
        return {"model_version": version}

    @routes.post("/webhook")
    async def webhook() -> dict[str, str]:
        """Events are acknowledged. The served model does not train."""
        return {"status": "ok"}

    @routes.post("/predict")
    async def predict(request: StudioRequest) -> dict[str, list[dict[str, Any]]]:
        answers, began = list[Prediction](), time.monotonic()
        try:
            question = _find_question(request.label_config, model.labels)
            for tasks in in_parts(request.tasks, MAX_REQUEST_TEXTS):
                records = [_record(task.data, question, model) for task in tasks]
                metrics.count(found := await batcher.predict(records))
                answers += model.decision.answers(found.probabilities)
        except HandfulError as error:
            note(f"Label Studio got no predictions. {error}")  # its own page reports success
            raise Refusal(422, "Validation", str(error)) from error
        if (seconds := time.monotonic() - began) > _SECONDS_IT_WAITS:
            note(
                f"{plural(len(answers), 'task')} took {seconds:.0f} s, and Label Studio waits "
                f"{_SECONDS_IT_WAITS}. Select fewer at once, or raise its ML_TIMEOUT_PREDICT."
            )
        return {"results": [question.prediction(a) | {"model_version": version} for a in answers]}

    return routes


def _find_question(config: str | None, labels: Sequence[Label]) -> _Question:
    """The tag whose choices are most like the labels."""
    if not config:
        return _Question()
    try:
        view = Element("View") if "<!DOCTYPE" in config else ElementTree.fromstring(config)
        tags = [tag for tag in view.iter() if tag.tag in ("Choices", "Taxonomy")]
        questions = [_read_question(tag, view) for tag in tags]
    except (ElementTree.ParseError, ValueError, RecursionError) as error:
        raise HandfulError(f"The labelling setup cannot be read as XML: {error}.") from error
    names = set(map(_key, labels))
    if matching := [each for each in questions if names & each.paths.keys()]:
        return max(matching, key=lambda each: (len(names & each.paths.keys()), -len(each.paths)))
    if len(dynamic := [each for each in questions if not each.paths]) == 1:  # filled from the task
        return dynamic[0]
    raise HandfulError(
        f"The labelling setup needs a <Choices> or <Taxonomy> tag that offers {listing(labels)}."
    )


def _read_question(tag: Element, view: Element) -> _Question:
    to_name = tag.get("toName", TEXT)
    shown = next((each for each in view.iter() if each.get("name") == to_name), tag)
    data_key = shown.get("value", "").lstrip("$")
    return _Question(
        tag.tag.lower(), tag.get("name", "label"), to_name, data_key, dict(_paths(tag))
    )


def _paths(parent: Element, above: Sequence[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """A choice goes by its value or its alias, and is stored as the alias if it has one."""
    for tag in parent:
        names = [tag.attrib[x] for x in ("alias", "value") if tag.tag == "Choice" and tag.get(x)]
        path = [*above, *names[:1]]
        yield from ((_key(name), path) for name in names)
        yield from _paths(tag, path)


def _key(name: object) -> str:
    return " ".join(str(name).casefold().split())


def _record(data: dict[str, Any], question: _Question, model: Predictor) -> Record:
    is_shown = question.data_key in data and model.fields == (TEXT,)
    hints = {TEXT: [question.data_key]} if is_shown else model.columns
    return to_records([data], model.fields, hints)[0][0]
