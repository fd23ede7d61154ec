"""An export's model card."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handful._util.markup import as_markdown
from handful.export.scoring import Scoring
from handful.storage.manifest import CARD

_TEMPLATE = """\
---
library_name: transformers
pipeline_tag: text-classification
tags: [handful, onnx]
{origin}---

# A text classifier

{student}, distilled from a handful model on {n_rows:,} texts. Its labels are {labels}.
It reads {reads}.{scoring.rule}
handful gives it both ends of a long text, and the code below only the start.

{definitions}{summary}

With transformers:

```python
from transformers import pipeline

classify = pipeline("text-classification", "path/to/this/folder")
print(classify({pipeline_input}, truncation=True{scoring.top_k}))
```

With onnxruntime and tokenizers alone, from this folder:

```python
import json
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports on its use

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("tokenizer.json")
tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text
session = onnxruntime.InferenceSession("model.onnx")
with open("config.json", encoding="utf-8") as config:
    labels = json.load(config)["id2label"]

tokens = tokenizer.encode({onnx_input})
columns = {{
    "input_ids": tokens.ids,
    "attention_mask": tokens.attention_mask,
    "token_type_ids": tokens.type_ids,
}}
inputs = {{i.name: np.array([columns[i.name]], dtype=np.int64) for i in session.get_inputs()}}
logits = session.run(None, inputs)[0][0]
{scoring.code}
```
{novelty}"""
_NOVELTY = """
`model.onnx` has a second output, `novelty`, from 0 to 1: the share of ordinary texts that look more
familiar than this one. Near 1, the text probably belongs to no class.
"""


def summarise(report: Mapping[str, Any]) -> str:
    low, high = report["agreement_interval"]
    return (
        f"Its labels agree {report['agreement']:.1%} with its teacher's (95% interval {low:.0%} to "
        f"{high:.0%}), on {report['checked_rows']:,} texts that it did not learn from.\n"
        f"The ONNX file is {report['precision']}, has {report['megabytes']:.0f} MB, and read "
        f"{report['texts_per_second']:,.0f} texts a second where it was made."
    )


def _definitions(descriptions: Mapping[str, str]) -> str:
    items = [f"- **{as_markdown(x)}**: {as_markdown(text)}\n" for x, text in descriptions.items()]
    return "".join([*items, "\n"]) if items else ""


def write_card(content: Mapping[str, Any], scoring: Scoring, folder: Path) -> None:
    first, *others = map(as_markdown, content["fields"])
    origin = {
        "base_model": content["student_revision"] and content["student"],  # a folder has none
        "license": content["student_licence"],
    }
    card = _TEMPLATE.format(
        origin="".join(f"{key}: {json.dumps(value)}\n" for key, value in origin.items() if value),
        student=as_markdown(content["student"]),
        n_rows=content["report"]["learned_rows"],
        labels=", ".join(map(as_markdown, content["labels"])),
        reads=f"a pair: {first}, and then {' and '.join(others)}" if others else "one text",
        definitions=_definitions(content["decision"]["codebook"]["descriptions"]),
        scoring=scoring,
        novelty=_NOVELTY if content["report"]["novelty"] else "",
        summary=summarise(content["report"]),
        pipeline_input='{"text": "A text", "text_pair": "Another"}' if others else '"A text"',
        onnx_input='"A text", "Another"' if others else '"A text"',
    )
    (folder / CARD).write_text(card, encoding="utf-8", errors="replace")
