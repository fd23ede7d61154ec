import pytest

from handful import HandfulError
from handful.tables import read_task
from handful.task.label_names import as_phrase, is_meaningful
from handful.task.prompt_sets import PROMPT_SETS, plausible_sets
from handful.task.prompts import Prompt, Slot


def test_prompt_parts():
    prompt = Prompt("{{x}} {Subject line}{sep}{mask}, {text}")
    expected = ("{x} ", Slot("Subject line"), Slot("sep"), Slot("mask"), ", ", Slot("text"))
    assert prompt.parts == expected
    assert prompt.fields == ("Subject line", "text")


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        ("{text} It was <mask>.", "0 masks"),
        ("{text} {mask} {mask}", "2 masks"),
        ("It was {mask}.", "no place for the text"),
        ("{text}{sep}{mask}{sep}", "several segment breaks"),
        ("{text} {mask} }", "stray brace"),
        ("{text} {label} {mask}", "shows the model the label"),
    ],
)
def test_a_bad_prompt_is_quoted(template, problem):
    with pytest.raises(HandfulError, match=problem) as raised:
        read_task({"prompts": [template]})
    assert template in str(raised.value)


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("card_lost", "card lost"),
        ("cardLost", "card lost"),
        ("CARD_LOST", "card lost"),
        ("person-artist/author", "person artist author"),
        ("HR", "HR"),
        ("-1", "-1"),
        ("_", "_"),
    ],
)
def test_a_name_becomes_a_phrase(name, phrase):
    assert as_phrase(name) == phrase


def test_which_names_mean_something():
    words = ["bug", "HR", "not urgent", "5 stars", "covid19", "請求", "art-other"]
    codes = [0, 1.5, True, "01", "a", "k1", "C17", "LABEL_2", "class1", "Class B", "yes", "other"]
    assert [name for name in words + codes if is_meaningful(name)] == words


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_task_file(tmp_path, encoding):
    path = tmp_path / "task.toml"
    path.write_text(
        'prompts = "sentiment"\n[labels.praise]\nwords = ["süß"]\ndescription = "Happy"\n'
        "[labels.spam]\nwords = []\n[labels.negative]\n[labels.late_delivery]\n",
        encoding=encoding,
    )
    task = read_task(path)
    assert task.prompts == PROMPT_SETS["sentiment"].prompts
    assert {label: task.phrases_of(label) for label in task.labels} == {
        "praise": ("süß",),
        "spam": ("spam",),
        "negative": ("bad", "terrible"),
        "late_delivery": ("late delivery",),
    }
    assert [task.has_words_for(label) for label in task.labels] == [True, False, True, True]
    assert task.description_of("praise") == "Happy"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("promts = []", "Did you mean 'prompts'"),
        ('prompts = "sentimental"', "Did you mean 'sentiment'"),
        ("prompts = []", "at least one prompt"),
        ("[labels.a]\nword = 'x'", "Did you mean 'words'"),
        ("[labels.a]\nwords = [1]", "words of 'a'"),
        ("[labels]\na = 'x'", r"needs a table: \[labels.a\]"),
        ("labels = ['a', 'a']", "'a' twice"),
        ("prompts = [\n'x' 'y']", "not valid TOML.*line 2"),
    ],
)
def test_a_bad_task_file_is_named(tmp_path, content, message):
    (tmp_path / "task.toml").write_text(content)
    with pytest.raises(HandfulError, match=message) as raised:
        read_task(tmp_path / "task.toml")
    assert "task.toml" in str(raised.value)


def test_toml_names_describe_labels_of_any_type():
    task = read_task({"labels": {"1": {"words": ["good"]}, "false": {"words": ["bad"]}, "7": {}}})
    task = task.including([1, False])
    assert task.labels == (1, False, "7")
    assert (task.words_of(1), task.words_of(False)) == (("good",), ("bad",))


def test_declared_labels_must_cover_the_task():
    with pytest.raises(HandfulError, match="describes 'prase'"):
        read_task({"labels": ["prase"]}).with_labels(["praise", "bug"])


@pytest.mark.parametrize(
    ("record", "labels", "names"),
    [
        ({"text": "a", "text_pair": "b"}, ["x", "y"], ["pair"]),
        ({"text": "a", "entity": "b"}, ["x", "y"], ["entity"]),
        ({"text": "Really?"}, ["Positive", "very_negative"], ["sentiment"]),
        ({"text": "how do I pay"}, ["card", "cash"], ["question", "statement", "sentiment"]),
        ({"text": "However it goes."}, [0, 1], ["topic", "statement", "sentiment"]),
    ],
)
def test_plausible_prompt_sets(record, labels, names):
    assert [each.name for each in plausible_sets([record], labels)] == names
