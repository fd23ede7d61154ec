"""Each earlier format of handful.json as the next one. The other files are read as they are."""

from collections.abc import Iterator, Mapping
from typing import Any

_VECTORS = "vectors.safetensors"
_TENSORS = {"words": (), "soft": ("rows",), "proto": ("projection", "prototypes")}
# Format 1 has no checksum of the card, but its length tells whether notes were added.
_TRAINED_CARD_LINES, _EXPORT_CARD_LINES = 23, 49


def from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    new: dict[str, Any] = {**old, "checksums": {}, "decision": {}, "seen": None}
    if old["kind"] == "export":
        return new | {"card": _EXPORT_CARD_LINES, "whole_text": False}
    settings = {**old["settings"], "finetune": True, "whole_text": False, "balance_classes": False}
    has_probe = settings.pop("probe") and old["members"][0]["verbalizer"]["kind"] == "words"
    prompts = {
        "kind": "prompts",
        # A probe's logits were added to its member's. As a member itself, it halves the mean.
        "weight": old["prompt_weight"] * (2 if has_probe else 1),
        **{key: old[key] for key in ("prompts", "prompt_set", "histories")},
        **{key: settings[key] for key in ("max_length", "whole_text", "frozen_share")},
        "vectors": _VECTORS if _VECTORS in old["files"] else None,
        "members": list(_members(old, has_probe)),
    }
    encoder = {  # the mean of its last layer, whatever its own configuration said
        "folder": "encoder",
        **{key: settings[key] for key in ("max_length", "whole_text")},
        **{"layers": [], "decoder_layers": [], "poolings": ["mean"], "dense": []},
        **{"prefix": "", "question": ""},
    }
    head = {
        "kind": "head",
        "weight": old["embedding_weight"],
        "file": _VECTORS,
        "readers": [encoder],
        "ngram_buckets": 0,
    }
    return new | {
        "card": _TRAINED_CARD_LINES + len(old["labels"]) + len(old["prompts"]),
        "rows": sum(old["counts"]),
        "settings": settings,
        "backbones": [],
        "views": [prompts, head] if old["embedding_weight"] else [prompts],
    }


def from_format_2(old: Mapping[str, Any]) -> dict[str, Any]:
    new = dict(old)
    codebook = {"descriptions": new.pop("descriptions", {})}
    if "views" in new:
        new["views"] = [x | {"digits": True} if x["kind"] == "head" else x for x in new["views"]]
    return new | {"decision": old["decision"] | {"codebook": codebook}}


def _members(old: Mapping[str, Any], has_probe: bool) -> Iterator[dict[str, Any]]:
    for number, member in enumerate(old["members"], start=1):
        name, verbalizer = f"member-{number}", member["verbalizer"]
        own = {"file": f"{name}.safetensors" if number > 1 else None, "prompts": member["prompts"]}
        tensors = {each: f"{name}.{each}" for each in _TENSORS[verbalizer["kind"]]}
        yield own | {"verbalizer": verbalizer | {"tensors": tensors}}
        if has_probe:
            yield own | {"verbalizer": {"kind": "soft", "tensors": {"rows": f"{name}.probe"}}}
