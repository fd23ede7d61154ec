"""A study file, read and checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from handful import defaults
from handful._util.sampling import candidate_limit
from handful._util.toml_files import check_keys, reading_toml
from handful.errors import HandfulError, unknown_name
from handful.selection.strategies import STRATEGIES
from handful.tables import read_task
from handful.task import Task
from handful.training.recipes import WITHOUT_FINETUNING, Settings, resolve_settings

_Checked = TypeVar("_Checked", bound=BaseModel)
_WANTED = {  # by the type of pydantic's error
    "int_type": "a whole number",
    "greater_than_equal": "a whole number of {ge} or more",
    "string_type": "a string",
    "bool_type": "true or false",
    "list_type": "a list",
}


class _Table(BaseModel, strict=True, extra="allow"):
    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        check_keys(self.model_extra or {}, list(type(self).model_fields))
        return self


class _TaskTable(_Table):
    pool: str | None = None
    test: str | None = None
    task: Any = None


class SetsSpec(_Table):
    """Training sets that are made in one way: by ``strategy``, ``per_class`` or from ``files``."""

    strategy: str | None = None
    per_class: int | None = Field(None, ge=1)
    files: str | None = None
    count: int | None = Field(None, ge=1)
    n: int | None = Field(None, ge=1)
    validation: bool = False
    model: str | None = None  # the one that scores the pool

    @model_validator(mode="after")
    def _check_the_way(self) -> Self:
        if len(self.model_fields_set & {"strategy", "per_class", "files"}) != 1:
            raise HandfulError("Give exactly one of strategy, per_class and files.")
        if self.strategy not in (None, *STRATEGIES):
            raise unknown_name("strategy", self.strategy, STRATEGIES)
        for key, needed in (("validation", "per_class"), ("n", "strategy")):
            if key in self.model_fields_set and needed not in self.model_fields_set:
                raise HandfulError(f"{key} goes with {needed} only. Remove it.")
        return self


class _MethodTable(BaseModel, strict=True, extra="allow"):  # its other keys are settings
    recipe: str = defaults.RECIPE
    trials: int = Field(1, ge=1)
    sets: list[str] | None = None
    task: Any = None


class _Surface(_Table):
    points: int = Field(16, ge=2)


class StudyFile(_Table):
    title: str
    data: str = "."
    seed: int = Field(defaults.SEED, ge=0)
    test_rows: int | None = Field(None, ge=1)
    candidates: Any = None
    measures: bool = False
    tasks: dict[str, _TaskTable] = {}
    sets: dict[str, SetsSpec] = {}
    settings: dict[str, Any] = {}
    methods: dict[str, dict[str, Any]] = {}
    surface: _Surface | None = None


@dataclass(frozen=True)
class TaskSpec:
    name: str
    pool: Path
    test: Path | None  # None takes the test rows out of the pool
    task: Task


@dataclass(frozen=True)
class Method:
    name: str
    settings: Settings
    trials: int
    sets: list[str]
    tasks: Mapping[str, Task]  # by the task's name
    sweep: tuple[str, str, object] | None  # the method's plain name, a setting, and its value


@dataclass(frozen=True)
class Study:
    file: StudyFile
    data: Path
    tasks: list[TaskSpec]
    methods: list[Method]


def read_study(path: Path, data: Path | None = None) -> Study:
    with reading_toml(path, "study") as content:
        file, folder = _checked(StudyFile, {"title": path.stem} | content), path.parent
        for key in ("tasks", "sets", "methods"):
            if not content.get(key):
                raise HandfulError(f"A study needs at least one [{key}.NAME] table. Add one.")
        candidate_limit(file.candidates, 1)
        data = data or folder / file.data
        tasks = [_task(name, table, folder, data) for name, table in file.tasks.items()]
        methods = [each for name in file.methods for each in _methods(name, file, tasks, folder)]
        if file.surface:
            _check_surface(methods[0])
        return Study(file, data, tasks, methods)


def is_blended(settings: Settings) -> bool:
    """Whether a model is more than its runs, which then cannot be shared with other models."""
    has_head = settings.encoder or settings.reader or not settings.finetune
    return bool(has_head or settings.folds or settings.pool_tokens)


def _checked(kind: type[_Checked], content: dict[str, Any], *within: str) -> _Checked:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place, details = ".".join(map(str, (*within, *first["loc"]))), first.get("ctx", {})
        if cause := details.get("error"):
            raise HandfulError(f"[{place}]: {cause}" if place else str(cause)) from error
        wanted = _WANTED.get(first["type"], "a table").format_map(details)
        raise HandfulError(f"{place} must be {wanted}, not {first['input']!r}.") from error


def _task(name: str, table: _TaskTable, folder: Path, data: Path) -> TaskSpec:
    pool = data / (table.pool or f"{name}/pool.jsonl")
    test = table.test or (None if table.pool else f"{name}/test.jsonl")
    return TaskSpec(name, pool, data / test if test else None, _read_task(table.task, name, folder))


def _read_task(source: Any, name: str, folder: Path) -> Task:
    task = read_task(folder / source.replace("{task}", name) if isinstance(source, str) else source)
    if task.multi_label:
        raise HandfulError(
            f"The task {name!r} has several labels a text, and a study takes one. Use `handful "
            "train` and `handful evaluate`."
        )
    return task.with_multi_label(False)


def _methods(name: str, file: StudyFile, tasks: list[TaskSpec], folder: Path) -> Iterator[Method]:
    """One method, or one for each value of a setting that is given as a list."""
    table = _checked(_MethodTable, file.settings | file.methods[name], "methods", name)
    sets = list(file.sets) if table.sets is None else table.sets
    for unknown in (each for each in sets if each not in file.sets):
        raise unknown_name("entry of [sets]", unknown, file.sets)
    own_tasks = {
        t.name: t.task if table.task is None else _read_task(table.task, t.name, folder)
        for t in tasks
    }
    overrides = table.model_extra or {}
    if not resolve_settings(table.recipe).finetune:  # [settings] is for the other methods too
        own = WITHOUT_FINETUNING | file.methods[name].keys()
        overrides = {key: value for key, value in overrides.items() if key in own}
    swept = [key for key, value in overrides.items() if isinstance(value, list) and value]
    if len(swept) > 1:
        raise HandfulError(f"[methods.{name}] has lists for {' and '.join(swept)}. Keep one list.")
    for change in [{key: value} for key in swept for value in overrides[key]] or [{}]:
        settings = resolve_settings(table.recipe, None, overrides | change)
        if is_blended(settings) and any(file.sets[each].validation for each in sets):
            raise HandfulError(
                f"[methods.{name}] is trained whole, by itself, so it cannot pick an epoch on "
                "validation rows. Give it `sets` without validation."
            )
        full_name = " ".join([name, *(f"{key}={value}" for key, value in change.items())])
        sweep = next(((name, *each) for each in change.items()), None)
        yield Method(full_name, settings, table.trials, sets, own_tasks, sweep)


def _check_surface(first: Method) -> None:
    settings = first.settings
    is_one_model = settings.runs == 1 and settings.multiprompt and not is_blended(settings)
    if not is_one_model or first.trials < 2 or settings.verbalizer != "manual":
        raise HandfulError(
            "[surface] needs two single runs to compare. Give the first method "
            'recipe = "meal", verbalizer = "manual", runs = 1 and trials of 2 or more.'
        )
