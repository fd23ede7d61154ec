"""Defaults that the command line and Python share. Those of training are the recipes."""

RECIPE = "default"
SEED = 0
MODEL = "FacebookAI/roberta-base"
LARGE_MODEL = "FacebookAI/roberta-large"
ENCODER = "sentence-transformers/paraphrase-mpnet-base-v2"
READER = "google/flan-t5-base"
ENTAILMENT = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# What takes the place of each for texts that are not English.
MULTILINGUAL = {
    MODEL: "FacebookAI/xlm-roberta-base",
    LARGE_MODEL: "FacebookAI/xlm-roberta-large",
    **dict.fromkeys(
        (ENCODER, SMALL_ENCODER), "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    ),
}
MAX_LENGTH = 256
MAX_WINDOWS = 8
NGRAM_BUCKETS = 4096
FEATURE_CACHE_BYTES = 2 * 10**9

STRATEGY = "auto"
ROWS_PER_LABEL = 16
ROWS_WITHOUT_LABELS = 64
AUDIT_ROWS = 200
REVIEW_CONFIDENCE = 0.7
REVIEW_NOVELTY = 0.99  # one ordinary text in a hundred is above it
AUTO_CANDIDATES = 2000  # which hold about 20 texts of a class that has 1% of the pool
CANDIDATES_PER_ROW = 16
MAX_CANDIDATES = 4000
MAX_EXPORT_ROWS = 5000
ASK_ROWS = 1000
ASK_CONCURRENCY = 4

HOST = "127.0.0.1"
SERVE_PORT = 8000
LABEL_PORT = 8765
