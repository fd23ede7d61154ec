"""Second coders: how far they agree with the first, and the texts on which they do not."""

from collections import Counter, defaultdict
from typing import Any

from handful.errors import HandfulError
from handful.figures.agreement import compare_coders
from handful.labelling.answers import FIRST_CODER, OPEN, SETTLED, Answers, Labels
from handful.labelling.store import Store
from handful.records import RowLabel, encodable

_MAX_NAME_LENGTH = 60


def check_name(name: str) -> str:
    name = " ".join(encodable(name).split())
    if not 0 < len(name) <= _MAX_NAME_LENGTH or name == SETTLED:
        raise HandfulError(f"A coder needs a name of 1 to {_MAX_NAME_LENGTH} characters.")
    return name


def said(answers: Answers, key: str) -> dict[str, Labels]:
    """Each coder's labels for a text, whatever was settled."""
    given = sorted(answers.by_coder(key).items())
    return {x: each.labels for x, each in given if x != SETTLED and each.labels is not None}


def counts(answers: Answers) -> Counter[str]:
    """How many texts each second coder has labelled."""
    return Counter(x for key in answers.keys_in("overlap") for x in said(answers, key) if x)


def disputes(answers: Answers) -> list[str]:
    return [
        key
        for key in answers.keys_in("overlap")
        if len(set(said(answers, key).values())) > 1
        and answers.by_coder(key).get(SETTLED, OPEN).labels is None
    ]


def compare(store: Store) -> list[dict[str, Any]]:
    """For each second coder, the figures of ``handful agree`` against the first."""
    names, pairs = store.classes.names(), defaultdict[str, list[list[RowLabel | None]]](list)
    for key in store.answers.keys_in("overlap"):
        given = said(store.answers, key)
        if (first := given.pop(FIRST_CODER, None)) is not None:
            for coder, labels in given.items():
                pairs[coder].append([store.named(each, names) for each in (first, labels)])
    return [
        {"coder": coder, **compare_coders(list(zip(*own, strict=True))).to_json()}
        for coder, own in pairs.items()
    ]
