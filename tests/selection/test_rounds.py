import csv
import itertools
import json
import shlex
import shutil
from pathlib import Path

import pytest

import handful
from handful.backbones import readers
from handful.cli.select import next_name
from handful.selection.auto import Auto
from handful.selection.guessing import Evidence
from tests.tiny import LABELS, SUBJECTS, TEXTS

NAMES = list(SUBJECTS)


@pytest.fixture
def asked(monkeypatch):
    """The labelled rows, the wanted classes and the number of picks in each round."""
    seen, guess, pick = [], Evidence.guesses, Auto.pick
    monkeypatch.setattr(
        Evidence, "guesses", lambda x, *more: seen.append({"data": x.data}) or guess(x, *more)
    )
    monkeypatch.setattr(Auto, "pick", lambda *x, **told: seen[-1].update(told) or pick(*x, **told))
    return seen


def fill_in(path, rows, answer):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": answer(int(row["row"]))} for row in rows)


def suggested(said, command):
    (line,) = (line for line in said.splitlines() if line.startswith(f"  handful {command}"))
    return shlex.split(line)[1:]


def test_the_printed_commands_lead_through_three_rounds_to_a_model(run, tiny, read_csv, asked):
    command = ["select", "pool.csv", "--labels", ",".join(NAMES), "-n", 6, "--encoder", tiny()]
    command, rows = [*command, "-o", "to do.csv"], []
    for name in ("to do.csv", "to do-2.csv", "to do-3.csv"):
        said = run(*command).err
        fill_in(name, read_csv(name), LABELS.__getitem__)
        rows += [int(row["row"]) for row in read_csv(name)]
        command = suggested(said, "select")
    assert len(set(rows)) == 18
    assert asked[2]["data"].targets.argmax(1).tolist() == [row // 12 for row in rows[:12]]
    train = suggested(said, "train")
    assert "--pool pool.csv" in shlex.join(train)
    run(*train, "--recipe", "fast")
    assert handful.load("model").classes_.tolist() == NAMES


def test_a_later_round_loads_no_network(tiny, calls):
    pool = [" ".join(pair) for pair in itertools.product(TEXTS[::4], TEXTS[2::4])]
    choices = {"n": 6, "encoder": tiny(), "candidates": 40}
    first = [pool[row] for row in handful.select(pool, NAMES, **choices)]
    loads = calls(readers, "load_pretrained")
    handful.select(pool, NAMES, labelled=first, labelled_as=NAMES * 2, **choices)
    assert loads == []


def test_themes_two_rounds_and_training_read_each_text_once(make_fast, tiny, calls):
    pool, encoder = [f"{text} once {n}" for text in TEXTS for n in range(4)], tiny(pretrained=True)
    passes, done, answers = calls(readers.Reader, "compute"), [], []
    handful.themes(pool, encoder=encoder)
    for _ in range(2):
        given = {"labelled": done, "labelled_as": answers}
        for row in handful.select(pool, NAMES, n=9, encoder=encoder, **given):
            done.append(pool[row])
            answers.append(LABELS[row // 4])
    make_fast().fit(done, answers, pool=pool)
    assert sorted(text for _, texts in passes for text in texts if "once" in text) == sorted(pool)


def test_an_encoder_whose_pooling_was_edited_reads_the_pool_again(tiny, tmp_path, monkeypatch):
    encoder = shutil.copytree(tiny(), tmp_path / "encoder")
    (encoder / "modules.json").write_text('[{"type": "Pooling", "path": "pooling"}]')
    (encoder / "pooling").mkdir()

    def themes_with(mode):
        (encoder / "pooling/config.json").write_text(json.dumps({"pooling_mode": mode}))
        return handful.themes(TEXTS, n=6, encoder=encoder)

    before, after = themes_with("mean"), themes_with("max")
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path / "empty"))
    assert before != after == themes_with("max")


def test_a_much_repeated_answer_is_picked_in_the_first_round(tiny):
    pool = [f"{a} {b}" for a, b in itertools.product(TEXTS, TEXTS[:22])] + ["Did not answer"] * 210
    choices = {"n": 12, "encoder": tiny(), "candidates": 200}
    assert [pool[row] for row in handful.select(pool, NAMES, **choices)].count(pool[-1]) == 1


def test_a_class_is_looked_for_by_its_labelled_texts(run, tiny, asked):
    Path("done.csv").write_text("text,label\nthe cat,k1\nthe soup,k2\n")
    run("select", "pool.csv", "--labelled", "done.csv", "--for", "K2", "--encoder", tiny())
    assert (asked[0]["wanted"], asked[0]["n"]) == ([1], 16)


def test_several_labels_a_text_go_from_round_to_round(run, tiny, read_csv, asked):
    first = ["select", "pool.csv", "--labels", ",".join(NAMES), "--multi-label", "-n", 3]
    said = run(*first, "--encoder", tiny(), "-o", "todo.csv").err
    answers = iter(["animal; food", "weather", "[]"])
    fill_in("todo.csv", read_csv("todo.csv"), lambda _: next(answers))
    run(*suggested(said, "select"))
    assert asked[1]["data"].kind.multi_label
    assert asked[1]["data"].targets.tolist() == [[1, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_python_takes_several_labels_as_fit_does(tiny, asked):
    given = {"labelled": TEXTS[:3], "labelled_as": [["food", "new"], [], None]}
    chosen = handful.select(TEXTS, ["animal", "food"], n=30, encoder=tiny(), **given)
    assert min(chosen) >= 3
    assert asked[0]["data"].kind.multi_label
    assert asked[0]["data"].targets.tolist() == [[0, 1, 1], [0, 0, 0]]


def test_the_next_file_replaces_none(tmp_path):
    (tmp_path / "todo-2.csv").touch()
    assert next_name(str(tmp_path / "todo.csv")) == str(tmp_path / "todo-3.csv")
    assert next_name("may-2026.xlsx") == "may-2026-2.xlsx"
