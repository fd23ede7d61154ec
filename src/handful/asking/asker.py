"""Asking an LLM about many texts, and ``handful.ask``."""

import os
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from handful import defaults
from handful._util.progress import track
from handful._util.sampling import check_count
from handful.annotations import as_examples
from handful.asking.client import Client, Refused
from handful.asking.journal import AnswerJournal, request_key
from handful.asking.question import MAX_TEXT_CHARACTERS, Question
from handful.errors import HandfulError, note, plural, warn
from handful.records import Examples, Label, Record, RowLabel, copy_key, is_blank
from handful.tables import Inputs, TaskSource, read_task
from handful.task import Task

_MAX_FAILURES_AT_THE_START = 20


def ask(
    texts: Any,
    *,
    task: TaskSource,
    url: str,
    llm: str,
    labelled: Any = None,
    multi_label: bool = False,
    concurrency: int = defaults.ASK_CONCURRENCY,
    journal: str | os.PathLike[str] | None = None,
) -> list[Label | list[Label] | None]:
    """An LLM's label for each text, for ``fit(..., weak=(texts, answers))``.

    A blank text gets None, and so does one with no valid answer. If the server needs a key, that
    comes from the environment variable ``HANDFUL_LLM_KEY``.

    Args:
        texts: As for ``Classifier``. All are asked, and each distinct one once.
        task: The codebook: a table's or a TOML file's path, or a dict.
        url: The address of an OpenAI-compatible server, such as ``"http://localhost:11434/v1"``.
        llm: The model's name on that server.
        labelled: People's labels, of which the LLM is shown a few as examples: a pair
            ``(texts, labels)``, a labelled file, or a dict by position in ``texts``.
        multi_label: Whether a text has any number of labels, if the codebook does not say so.
        concurrency: The most requests that are under way at once.
        journal: A file that keeps each answer as it comes, so that no later call asks it again.
    """
    inputs = Inputs(read_task(task).with_multi_label(multi_label or None))
    pool = inputs.texts(texts)
    given = inputs.like(pool.fields).labels(labelled, pool, "training")
    asker = Asker(inputs.task, url, llm, as_examples(given, pool.fields), concurrency)
    answers = asker.answers(list(pool), None if journal is None else Path(journal))
    return [list(each) if isinstance(each, tuple) else each for each in answers]


class Asker:
    """Puts one ``Question`` about each of many texts to one LLM."""

    def __init__(
        self, task: Task, url: str, llm: str, examples: Examples | None, concurrency: int
    ) -> None:
        self._ignore, self._question = task.ignore, Question(task, examples)
        self._client = Client(url, llm, self._question.response_format())
        self._concurrency = check_count("concurrency", concurrency, 1)

    def answers(self, records: Sequence[Record], journal: Path | None) -> list[RowLabel | None]:
        """None for a blank text, and for one that gets no valid answer."""
        client, question, kept = self._client, self._question, AnswerJournal(journal)
        texts = {copy_key(x): x for x in reversed(records) if not is_blank(x, self._ignore)}
        keys = {x: request_key(client.url, client.llm, question.messages(texts[x])) for x in texts}
        left = {keys[x]: texts[x] for x in reversed(texts) if keys[x] not in kept.replies}
        if len(left) < len(keys):
            note(f"Reusing the answers for {plural(len(keys) - len(left), 'text')}.")
        if left:
            self._announce(list(left.values()))
            with client:
                self._fetch(left, kept)
        found = {x: question.answer_in(kept.replies.get(key, "")) for x, key in keys.items()}
        return [found.get(copy_key(record)) for record in records]

    def _announce(self, records: Sequence[Record]) -> None:
        client, n_examples = self._client, len(self._question.examples)
        what = plural(len(records), "text")
        what += f", with {plural(n_examples, 'labelled example')} and" if n_examples else " and"
        sending = f"Sending {what} the codebook to {client.llm} at {client.url}"
        if client.is_local:
            note(f"{sending}.")
        else:
            is_plain = client.url.startswith("http:")
            warn(f"{sending}, which is not this machine{', unencrypted' if is_plain else ''}.")
        if n_long := sum(sum(map(len, x.values())) > MAX_TEXT_CHARACTERS for x in records):
            note(f"The LLM gets only the start and the end of {plural(n_long, 'long text')}.")

    def _fetch(self, left: Mapping[str, Record], kept: AnswerJournal) -> None:
        """Put the replies in ``kept``, but stop if the first ones are all of no use."""
        client, question = self._client, self._question
        failures, invalid = list[str](), list[str]()
        has_answer = any(kept.replies.values())
        replies = _as_they_come(
            lambda key: client.reply_to(question.messages(left[key])), list(left), self._concurrency
        )
        with closing(replies):
            for key, reply in replies:
                if isinstance(reply, Refused):
                    failures.append(f"The server refused one: {reply.reason}")
                elif (answer := question.answer_in(reply)) is None:
                    failures.append(f"One reply was {client.quote(reply)!r}")
                    invalid.append(key)
                else:
                    has_answer = True
                    kept.add(key, question.reply_for(answer))
                # Until an answer shows that the server works, a repeat should ask these again.
                while has_answer and invalid:
                    kept.add(invalid.pop(), "")
                if not has_answer and len(failures) == min(len(left), _MAX_FAILURES_AT_THE_START):
                    raise HandfulError(
                        f"No valid answer for the first {plural(len(failures), 'text')}. "
                        f"{failures[0]}. Check --llm and the server, or take a larger LLM."
                    )
        if failures:
            warn(f"No label for {plural(len(failures), 'text')}. {failures[0]}.")


def _as_they_come(
    fetch: Callable[[str], str | Refused], keys: Sequence[str], concurrency: int
) -> Generator[tuple[str, str | Refused], None, None]:
    """After an error, the replies under way still come, since they are paid for.

    Ctrl-C does not wait for them, as it would with a ``ThreadPoolExecutor``.
    """
    done = SimpleQueue[tuple[str, str | Refused | BaseException]]()

    def work(key: str) -> None:
        try:
            done.put((key, fetch(key)))
        except BaseException as error:
            done.put((key, error))

    errors, n_started, n_done = list[BaseException](), 0, 0
    with track("Asking the LLM", len(keys)) as advance:
        while n_done < (n_started if errors else len(keys)):
            # The first goes alone: it shows what the server refuses, and fills its prompt cache.
            while not errors and n_started < min(len(keys), n_done + concurrency if n_done else 1):
                threading.Thread(target=work, args=[keys[n_started]], daemon=True).start()
                n_started += 1
            key, reply = done.get()
            if isinstance(reply, BaseException):
                errors.append(reply)
            else:
                yield key, reply
            n_done += 1
            advance(1)
    if errors:
        raise errors[0]
