"""The model card."""

import json
from pathlib import Path

from handful._util.markup import as_markdown
from handful.model.trained import Model
from handful.quality.estimate import GUESSING, NO_ESTIMATE
from handful.storage.manifest import CARD

# Not tagged as text-classification: the stock pipeline would put a random head on the masked LM.
_TEMPLATE = """\
---
library_name: handful
inference: false
tags: [few-shot]
{origin}---

# A handful text classifier

Made from {bases}{n_rows} labelled texts, with the recipe {recipe}. `handful.json` has every
setting. Only handful can run it: `handful export` makes a model for other tools.

{quality}

```python
import handful

handful.load("path/to/this/folder").predict(texts)
```

| label | training rows | label words | description |
|---|---|---|---|
{classes}
{prompts}"""


def write_card(model: Model, folder: Path) -> None:
    rows = (
        (label, count, ", ".join(words[:5]), model.task.description_of(label) or "")
        for (label, words), count in zip(model.words().items(), model.counts, strict=True)
    )
    origin = {
        # Only one, since the Hub takes a list for a merge of models.
        "base_model": next((each["name"] for each in model.backbones if each["revision"]), None),
        "license": sorted({each["licence"] for each in model.backbones if each["licence"]}),
    }
    quality = model.estimate.sentences() if model.estimate else [NO_ESTIMATE]
    if model.estimate and not model.estimate.beats_guessing:
        quality.insert(0, GUESSING)
    prompts = "".join(f"- {as_markdown(prompt.template)}\n" for prompt in model.task.prompts)
    card = _TEMPLATE.format(
        origin="".join(f"{key}: {json.dumps(names)}\n" for key, names in origin.items() if names),
        bases="".join(f"{as_markdown(each['name'])} and " for each in model.backbones),
        n_rows=model.n_rows,
        recipe=as_markdown(model.recipe),
        quality=as_markdown(" ".join(quality)),
        classes="\n".join(f"| {' | '.join(map(as_markdown, row))} |" for row in rows),
        prompts=f"\n## Prompts\n\n{prompts}" if model.prompt_view else "",
    )
    (folder / CARD).write_text(card, encoding="utf-8", errors="replace")
