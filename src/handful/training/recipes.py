"""Settings, and the recipes that name sets of them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from handful import defaults
from handful.errors import HandfulError, unknown_name
from handful.task import Task
from handful.task.language import model_for
from handful.task.statements import has_definitions, statements_of

AUTO = "auto"
BACKBONE_SETTINGS = ("model", "encoder", "reader", "entailment")
WITHOUT_FINETUNING = frozenset(
    {*BACKBONE_SETTINGS, "finetune", "max_length", "whole_text", "balance_classes"}
    | {"pool_tokens", "max_shortfall"}
)
"""The settings that still have an effect."""
_AUTO_MODELS = {AUTO: defaults.MODEL, "auto-large": defaults.LARGE_MODEL}

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Share = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class Settings:
    """The defaults here are MEAL's, as published. docs/recipes.md describes each setting."""

    model: str | None = defaults.MODEL
    encoder: str | None = None
    reader: str | None = None
    entailment: str | None = None
    finetune: bool = True
    max_length: PositiveInt = defaults.MAX_LENGTH
    whole_text: bool = False
    balance_classes: bool = False
    pool_tokens: PositiveInt | None = None
    max_shortfall: Annotated[float, Field(ge=-1, le=1)] = 0.03

    frozen_share: _Share = 0.0
    cache_mb: NonNegativeInt = 512
    learning_rate: _Positive = 1e-5
    batch_size: PositiveInt = 4
    epochs: NonNegativeInt = 10
    max_steps: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    warmup_share: _Share = 0.0
    weight_decay: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.01
    max_gradient_norm: _Positive = 1.0
    bfloat16: bool = False

    runs: PositiveInt = 5
    folds: bool = False
    ensemble: Literal["logits", "parameters"] = "logits"
    multiprompt: bool = True
    ready_made_prompts: PositiveInt | None = None
    prediction_prompts: PositiveInt | None = None

    verbalizer: Literal[
        "auto", "manual", "contrast", "lplm", "champion", "soft", "search", "proto"
    ] = "auto"
    top_k: PositiveInt | None = None
    pooling: Literal["logits", "probabilities"] = "logits"
    vote: Literal["every-epoch", "once"] = "every-epoch"
    correct_prior: bool = False

    def in_effect(self) -> dict[str, Any]:
        values = asdict(self)
        return {k: v for k, v in values.items() if self.finetune or k in WITHOUT_FINETUNING}

    def backbones(self) -> list[str]:
        return [name for key in BACKBONE_SETTINGS if (name := getattr(self, key))]


_DEFAULT = Settings(
    model=AUTO,
    encoder=AUTO,
    entailment=AUTO,
    whole_text=True,
    balance_classes=True,
    pool_tokens=30_000,
    frozen_share=0.5,
    learning_rate=5e-5,
    batch_size=16,
    epochs=4,
    max_tokens=100_000,
    bfloat16=True,
    runs=4,
    folds=True,
    ensemble="parameters",
    prediction_prompts=1,
    correct_prior=True,
)
_LONG = Settings(learning_rate=1e-6, epochs=50, warmup_share=0.1, runs=1)

RECIPES = {
    "default": _DEFAULT,
    "fast": replace(_DEFAULT, model=None, finetune=False),
    "best": replace(
        _DEFAULT,
        model="auto-large",
        reader=AUTO,
        learning_rate=2e-5,
        batch_size=8,
        epochs=6,
        max_tokens=500_000,
        runs=8,
        prediction_prompts=None,
        pool_tokens=100_000,
    ),
    "meal": Settings(),
    "pet": Settings(multiprompt=False),
    "meal-long": _LONG,
    "pet-long": replace(_LONG, multiprompt=False),
    "lplm": Settings(learning_rate=3e-5, runs=1, ready_made_prompts=1, verbalizer="lplm"),
}


def resolve_settings(
    recipe: str, model: object = None, overrides: Mapping[str, object] | None = None
) -> Settings:
    """The recipe's settings with ``overrides``, whose values may be strings from ``--set``."""
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise unknown_name("recipe", recipe, RECIPES)
    if not isinstance(overrides, Mapping | None):
        raise HandfulError(f"settings must be a dict such as {{'runs': 1}}, not {overrides!r}.")
    changes = {**(overrides or {}), **({"model": model} if model else {})}
    settings = replace(RECIPES[recipe], **{k: _convert(k, v) for k, v in changes.items()})
    if idle := [name for name in changes if name not in settings.in_effect()]:
        raise HandfulError(
            f"The setting {idle[0]} is for finetuning, which {recipe!r} does not do here. Leave "
            "it out, or use the default recipe."
        )
    if settings.finetune and not settings.model:
        raise HandfulError("There is no model to finetune. Give --model, or use --recipe fast.")
    return settings


def settle(
    settings: Settings,
    recipe: str,
    task: Task,
    *,
    english: bool,
    n_fields: int,
    has_rows: bool = True,
) -> Settings:
    """What is really done for this task and these texts."""
    usual = RECIPES.get(recipe, _DEFAULT)
    changed = [x for x, value in asdict(settings).items() if value != getattr(usual, x)]
    tuned = [name for name in changed if name not in WITHOUT_FINETUNING]
    if task.multi_label and not usual.encoder:
        raise HandfulError(
            f"The recipe {recipe!r} gives a text one label. Use --recipe default for several."
        )
    if task.multi_label and tuned:
        raise HandfulError(
            f"The setting {tuned[0]} is for finetuning, which is not done with several labels a "
            "text. Leave it out."
        )
    if not (has_rows or settings.encoder or not settings.finetune):
        raise HandfulError(
            "With no labelled row, an encoder must read the texts. Use --recipe default or fast, "
            "with its encoder."
        )
    is_wanted = settings.entailment != AUTO or has_definitions(task)
    if settings.finetune and not task.multi_label:  # names alone help, if most say something
        is_wanted = is_wanted or 2 * sum(map(bool, statements_of(task))) >= len(task.labels)
    can_read = reads_definitions(settings, english=english, n_fields=n_fields)
    if not (is_wanted and can_read and any(statements_of(task))):
        settings = replace(settings, entailment=None)
    elif settings.entailment == AUTO:
        settings = replace(settings, entailment=entailment_for(english=english))
    wants_prompts = settings.model != AUTO or tuned or task.prompt_set or task.words
    if task.multi_label or not has_rows or (settings.entailment and not wants_prompts):
        model = settings.model if has_rows and settings.model not in _AUTO_MODELS else None
        settings = replace(settings, finetune=False, model=model)
    return settle_models(settings, english=english)


def reads_definitions(settings: Settings, *, english: bool, n_fields: int) -> bool:
    """``entailment=auto`` goes with the default encoder, so naming another downloads nothing."""
    is_auto = settings.entailment == AUTO
    can_choose = settings.encoder == AUTO and entailment_for(english=english) is not None
    return n_fields == 1 and (can_choose if is_auto else settings.entailment is not None)


def settle_models(settings: Settings, *, english: bool) -> Settings:
    """With names in place of ``auto``."""
    if default := _AUTO_MODELS.get(str(settings.model)):
        settings = replace(settings, model=model_for(default, english=english))
    if settings.encoder == AUTO:
        settings = replace(settings, encoder=model_for(defaults.ENCODER, english=english))
    if settings.reader == AUTO:  # which reads English only
        settings = replace(settings, reader=defaults.READER if english else None)
    return settings


def entailment_for(*, english: bool) -> str | None:
    """The default entailment model, if there is one for the texts' language."""
    return defaults.ENTAILMENT if english else None


def _convert(name: str, value: object) -> Any:
    kinds: dict[str, Any] = {field.name: field.type for field in fields(Settings)}
    if name not in kinds:
        raise unknown_name("setting", name, kinds)
    text = str(value).strip()
    if name not in BACKBONE_SETTINGS or text.lower() == "none":
        text = text.lower()
    try:
        return TypeAdapter(kinds[name]).validate_python(None if text == "none" else text)
    except ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Input ").partition(", unable")[0]
        raise HandfulError(f"The setting {name} {rule}, not {value!r}.") from error
