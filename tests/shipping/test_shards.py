"""`predict` on many files, and with --explain, by a frozen export."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import handful
from handful.bulk import coder
from handful.storage.manifest import model_id
from tests.release.observing import FROZEN
from tests.tiny import TEXTS

EXPORT = FROZEN / "models" / "export"
PARTS = {
    "day=1/part-0.snappy.parquet": [],
    "day=1/part-1.snappy.parquet": [None, "N/A"],
    "day=2/part-0.snappy.parquet": TEXTS[:20],
    "day=2/part-1.snappy.parquet": TEXTS[20:],
}


def write_shard(name, texts):
    (path := Path("shards", name)).parent.mkdir(parents=True, exist_ok=True)
    columns = {"id": pa.array(range(len(texts)), pa.int32()), "text": pa.array(texts, pa.string())}
    pq.write_table(pa.table(columns), path)


def files_in(folder):
    paths = (x for x in Path(folder).rglob("[!.]*") if x.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def predict(run):
    """In a folder with a data set as Spark writes it."""
    for name, texts in PARTS.items():
        write_shard(name, texts)
    for name in ("_SUCCESS", "README.md", "day=1/.part-0.snappy.parquet.crc"):
        Path("shards", name).touch()
    return lambda *words, model=EXPORT, status=0: run("predict", model, *words, status=status).err


def test_a_data_set_gives_a_data_set_with_one_schema(predict):
    predict("shards", "-o", "out", "--model-id", "--probabilities", "--min-confidence=0")
    assert set(files_in("out")) == set(PARTS)
    assert len({pq.read_schema(Path("out", name)) for name in PARTS}) == 1
    found = pyarrow.dataset.dataset("out", partitioning="hive").to_table().to_pydict()
    assert found["text"] == [None, "N/A", *TEXTS]
    assert found["day"] == [1] * 2 + [2] * len(TEXTS)
    assert found["prediction"] == [None, None, *handful.load(EXPORT).predict(TEXTS)]
    assert set(found["model_id"]) == {model_id(EXPORT)[:12]}


def test_files_keep_their_names_and_formats(predict, read_csv):
    Path("more.jsonl.gz").write_bytes(gzip.compress(b'{"text": "the fog"}\n'))
    Path("lines.txt").write_text("the cat\nthe soup\n")
    predict("pool.csv", "more.jsonl.gz", "lines.txt", "-o", "out")
    assert set(files_in("out")) == {"pool.csv", "more.jsonl", "lines.csv"}
    assert pd.read_json("out/more.jsonl", lines=True)["prediction"].tolist() == ["weather"]
    assert [row["prediction"] for row in read_csv("out/lines.csv")] == ["animal", "food"]
    said = predict("labelled.csv", "-o", "out", "--output-format=parquet")  # a glob's only match
    assert len(pd.read_parquet("out/labelled.parquet")) == len(TEXTS)
    assert "It also holds those of 'pool.csv'" in said


def test_a_folder_of_texts_is_still_one_table(predict, read_csv):
    Path("letters").mkdir()
    Path("letters/one.txt").write_text("the fog")
    Path("letters/one.json").write_text("{}")
    predict("letters", "-o", "out.csv")
    assert [(x["file"], x["prediction"]) for x in read_csv("out.csv")] == [("one.txt", "weather")]


def test_a_repeat_does_only_what_is_missing(predict, calls):
    predict("shards", "-o", "straight")
    coded = calls(coder.Coder, "code", interrupt=3)
    predict("shards", "-o", "out", status=130)
    assert set(files_in("out")) == set(list(PARTS)[:2])
    assert "of which 2 had been done" in predict("shards", "-o", "out")
    assert (files_in("out"), len(coded)) == (files_in("straight"), 5)
    write_shard("day=3/part-0.parquet", ["the fog"])
    assert "of which 4 had been done" in predict("shards", "-o", "out")


@pytest.mark.slow
@pytest.mark.parametrize("change", ["texts", "flags", "model"])
def test_a_stale_output_is_neither_kept_nor_lost_unasked(predict, calls, change):
    predict("shards", "-o", "out")
    before, words, model = files_in("out"), ["shards"], EXPORT
    if change == "texts":
        write_shard("day=2/part-1.snappy.parquet", ["the fog"])
    elif change == "flags":
        words.append("--probabilities")
    else:
        model = shutil.copytree(EXPORT, "other")
        manifest = Path(model, "handful.json")
        manifest.write_text(manifest.read_text().replace('"weather"', '"whether"'))
    assert "--force" in predict(*words, "-o", "out", model=model, status=2)
    calls(coder.Coder, "code", interrupt=1)
    predict(*words, "-o", "out", "--force", model=model, status=130)
    assert files_in("out") == before
    predict(*words, "-o", "out", "--force", model=model)
    predict(*words, "-o", "straight", model=model)
    assert files_in("out") == files_in("straight") != before


def test_mistakes_are_named(predict):
    def refusal(*words):
        return predict(*words, status=2)

    assert "a folder as the output" in refusal("shards")
    assert "a folder as the output" in refusal("shards", "-o", "all.parquet")
    assert "a folder as the output" in refusal("pool.csv", "-", "-o", "out")
    assert "is not a folder" in refusal("shards", "-o", "task.toml")
    assert "is an input" in refusal("shards", "-o", "shards/out")
    assert "is an input" in refusal("pool.csv", "labelled.csv", "-o", ".", "--force")
    assert "would be written to" in refusal("shards/day=1", "shards/day=2", "-o", "out")
    assert "takes one file" in refusal("shards", "-o", "out", "--review=review.csv")
    Path("shards/day=2/part-1.snappy.parquet").write_bytes(b"PAR1 cut short")
    assert "part-1.snappy.parquet, which is damaged" in refusal("shards", "-o", "out")
    assert len(files_in("out")) == 3


def test_the_command_explains_as_python_does(predict, read_csv):
    texts = ["we saw the fog", "N/A", "the cat", "the soup"]
    Path("new.csv").write_text("\n".join(["text", *texts]))
    Path("mine.csv").write_text("text,label\nthe cat,food\nthe soup,food\nfog again,weather\n")
    predict("new.csv", "--explain", "--labelled=mine.csv", "-o", "out.csv")
    fog, blank, cat, soup = read_csv("out.csv")
    with pytest.warns(handful.HandfulWarning, match="1 blank text"):
        first, *_, last = handful.load(EXPORT).explain(texts, labelled="mine.csv")
    assert [x["because"].split("; ") for x in (fog, soup)] == [first["because"], last["because"]]
    assert (first["because"][0], last["because"][0]) == ("fog", "soup")
    assert (fog["similar"], fog["similar_answer"]) == ("fog again", "weather")
    assert (first["similar"][0]["text"], first["similar"][0]["label"]) == ("fog again", "weather")
    assert (blank["because"], blank["similar"]) == ("", "")
    assert (cat["prediction"], cat["because"]) == ("food", "")  # the model says "animal"


def test_explaining_goes_on_after_ctrl_c_and_a_torn_write(predict, calls):
    predict("pool.csv", "--explain", "-o", "straight.csv")
    parts = calls(coder, "because_cells", interrupt=2)
    predict("pool.csv", "--explain", "-o", "out.csv", status=130)
    (kept,) = Path(".out.csv.work").glob("*/because")
    kept.write_bytes(kept.read_bytes()[:-3])
    predict("pool.csv", "--explain", "-o", "out.csv")
    assert [len(records) for _, records in parts] == [16, 16, 16, len(TEXTS) - 15 - 16]
    assert Path("out.csv").read_bytes() == Path("straight.csv").read_bytes()
