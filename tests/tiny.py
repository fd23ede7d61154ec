"""Real architectures at a toy size, three kinds of tokenizer, and a task to learn."""

import itertools
import random
import string

import torch
from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import (
    AutoConfig,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

SUBJECTS = {
    "animal": ["cat", "dog", "horse", "bird"],
    "food": ["bread", "soup", "rice", "cake"],
    "weather": ["rain", "snow", "wind", "fog"],
}
FRAMES = ["the {}", "we saw the {} today", "{} again"]
TEXTS = [frame.format(s) for each in SUBJECTS.values() for s in each for frame in FRAMES]
LABELS = [label for label, each in SUBJECTS.items() for _ in each for _ in FRAMES]
TARGETS = [list(SUBJECTS).index(label) for label in LABELS]
# Texts about two subjects, one or none, with their labels.
SEVERAL = {
    **{text: [label] for text, label in zip(TEXTS, LABELS, strict=True)},
    **{
        f"the {one} {other} today": [first, second]
        for first, second in itertools.combinations(SUBJECTS, 2)
        for one, other in zip(SUBJECTS[first], SUBJECTS[second], strict=True)
    },
    **{frame.format(word): [] for frame in FRAMES for word in ("card", "topic")},
}
PROMPTS = ["{text} is about {mask}.", "topic {mask}: {text}"]
QUICK = {"learning_rate": 5e-3, "epochs": 1, "runs": 1, "encoder": None}
# Enough for the pretrained tiny model to learn TEXTS, which it needs both prompts to get all right.
LEARNS = QUICK | {"epochs": 12, "prediction_prompts": 2}

_WORDS = sorted(
    {*" ".join(TEXTS).split(), *SUBJECTS, "is", "about", "topic", "card", "lost", "not", "urgent"}
)
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_SPECIAL = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}

KINDS = {
    "bert": "wordpiece",
    "distilbert": "wordpiece",
    "roberta": "bpe",
    "xlm-roberta": "unigram",
    "albert": "unigram",
    "modernbert": "bpe",
    "mobilebert": "wordpiece",
}


def _wordpiece():
    pieces = [*_SPECIAL.values(), *_WORDS, *_CHARACTERS, *(f"##{c}" for c in _CHARACTERS)]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="<unk>"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _bpe():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=[AddedToken(t, lstrip=t == "<mask>") for t in _SPECIAL.values()],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([f"{word} {word}" for word in _WORDS], trainer)
    return tokenizer


def _unigram():
    pieces = [(token, 0.0) for token in _SPECIAL.values()] + [(f"▁{w}", -1.0) for w in _WORDS]
    tokenizer = Tokenizer(models.Unigram(pieces + [(c, -5.0) for c in "▁" + _CHARACTERS], 3))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def make_tokenizer(kind):
    backend = {"wordpiece": _wordpiece, "bpe": _bpe, "unigram": _unigram}[kind]()
    between = "</s>" if kind == "wordpiece" else "</s> </s>"
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair=f"<s> $A {between} $B:1 </s>:1",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    tokens = {f"{role}_token": token for role, token in _SPECIAL.items()}
    return PreTrainedTokenizerFast(tokenizer_object=backend, **tokens)


def _pretrain(model, tokenizer):
    """Teach the model to repeat a text's subject at the mask, but nothing about classes."""
    generator = random.Random(0)
    subjects = [subject for each in SUBJECTS.values() for subject in each]
    fillers = [*" ".join(FRAMES + PROMPTS).split(), "?", ",", "in this sentence"]
    fillers = [word for word in fillers if "{" not in word]
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3, fused=True)
    for _ in range(120):
        chosen = generator.choices(subjects, k=16)
        parts = [[s, "<mask>", *generator.sample(fillers, generator.randint(1, 6))] for s in chosen]
        sentences = [" ".join(generator.sample(each, len(each))) for each in parts]
        inputs = tokenizer(sentences, padding=True, return_tensors="pt")
        answers = tokenizer([f" {s}" for s in chosen], add_special_tokens=False).input_ids
        logits = model(**inputs).logits[inputs.input_ids == tokenizer.mask_token_id]
        torch.nn.functional.cross_entropy(logits, torch.tensor(answers)[:, 0]).backward()
        optimizer.step()
        optimizer.zero_grad()


def save_masked_lm(family, folder, dropout=0.0, pretrained=False, **overrides):
    tokenizer = make_tokenizer(KINDS[family])
    config = AutoConfig.for_model(family)
    sizes = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "intermediate_size": 48,
        "hidden_dim": 48,
        "embedding_size": 16,
        "intra_bottleneck_size": 16,
        "max_position_embeddings": 96,
        "type_vocab_size": 1 if "roberta" in family else 2,
        "initializer_range": 0.15,
        **dict.fromkeys(["bos_token_id", "cls_token_id"], 0),
        **dict.fromkeys(["eos_token_id", "sep_token_id"], 2),
        "pad_token_id": 1,
        **{name: dropout for name in config.to_dict() if "dropout" in name},
    }
    sizes = {name: value for name, value in sizes.items() if hasattr(config, name)}
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        model = AutoModelForMaskedLM.from_config(AutoConfig.for_model(family, **sizes | overrides))
        for weight in model.parameters():
            if weight.ndim == 1:  # biases start at zero, which would hide a forgotten one
                weight += 0.1 * torch.randn_like(weight)
    if pretrained:
        _pretrain(model, tokenizer)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_entailment(folder, pretrained=True, **overrides):
    """A DeBERTa v3. Pretrained, it finds "... about food" true of a text with a food in it."""
    tokenizer = make_tokenizer("wordpiece")
    sizes = {"hidden_size": 32, "pooler_hidden_size": 32, "intermediate_size": 48}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.15}
    config = AutoConfig.for_model(
        "deberta-v2",
        vocab_size=len(tokenizer),
        id2label={0: "entailment", 1: "not_entailment"},
        **{"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]},
        **{"position_buckets": 16, "position_biased_input": False, "norm_rel_ebd": "layer_norm"},
        **{"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "pad_token_id": 1},
        **sizes | overrides,
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = AutoModelForSequenceClassification.from_config(config)
    if pretrained:
        _teach_entailment(model, tokenizer)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _teach_entailment(model, tokenizer):
    generator, subjects = random.Random(0), [x for each in SUBJECTS.values() for x in each]
    fillers = [x for x in _WORDS if x not in (*subjects, *SUBJECTS)] + ["1", "23", "."]
    optimizer = torch.optim.AdamW(model.parameters(), lr=4e-3, fused=True)
    for _ in range(150):
        names = generator.choices(list(SUBJECTS), k=32)
        chosen = [generator.sample(subjects, generator.choice([0, 1, 1, 1, 2])) for _ in names]
        texts = [" ".join(x + generator.sample(fillers, generator.randint(1, 4))) for x in chosen]
        inputs = tokenizer(
            texts, [f"is about {x}." for x in names], padding=True, return_tensors="pt"
        )
        is_false = [not set(x) & set(SUBJECTS[y]) for x, y in zip(chosen, names, strict=True)]
        model(**inputs, labels=torch.tensor(is_false).long()).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
