"""One model on an OpenAI-compatible server. The key goes to that server and nowhere else."""

import os
from contextlib import suppress
from typing import Any, NamedTuple, Self
from urllib.parse import SplitResult, urlsplit

from handful._util.hosts import is_loopback
from handful._util.markup import printable
from handful.asking.question import Messages
from handful.errors import HandfulError, listing, note, require

KEY = "HANDFUL_LLM_KEY"
_N_RETRIES = 6  # the client waits as long as Retry-After says, or else 0.5 s, 1 s and so on to 8
_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER = 10, 600
_MAX_QUOTED_CHARACTERS = 300
# These make a reply short and repeatable. Servers differ in which of them they take.
_OPTIONS = {"temperature": 0, "max_tokens": 1024, "reasoning_effort": "none"}
_BAD_REQUEST = (400, 413, 422)


class Refused(NamedTuple):
    """The server will not answer this request, though it may answer others."""

    reason: str


class Client:
    """Threads may share it. It connects only when it is entered."""

    def __init__(self, url: str, llm: str, response_format: dict[str, Any]) -> None:
        self._openai = require("openai", extra="llm", purpose="Asking an LLM")
        self._address = _check_address(url)
        self.url, self.llm = self._address.geturl().rstrip("/"), llm
        self.is_local = is_loopback(self._address.hostname)
        self._key = _find_key(self._address)
        self._options = _OPTIONS | {"response_format": response_format}
        self._models: list[str] = []

    def __enter__(self) -> Self:
        """A wrong address fails here, at once, where a question would be tried again and again."""
        openai = self._openai
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            max_retries=_N_RETRIES,
            timeout=openai.Timeout(_SECONDS_TO_ANSWER, connect=_SECONDS_TO_CONNECT),
            # Neither a redirect nor, from this machine, a proxy may take the texts elsewhere.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not self.is_local
            ),
        )
        try:
            with suppress(openai.APIStatusError, ValueError, AttributeError, TypeError):
                self._models = [
                    x.id for x in self._client.with_options(max_retries=0).models.list()
                ]
        except openai.APIConnectionError as error:
            self._client.close()
            raise self._unreachable(error) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def reply_to(self, messages: Messages) -> str | Refused:
        sent = dict(self._options)
        try:
            completion = self._client.chat.completions.create(
                model=self.llm, messages=messages, **sent
            )
            return str(completion.choices[0].message.content or "")
        except self._openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except self._openai.APIStatusError as error:
            if error.status_code not in _BAD_REQUEST:
                raise self._failure(error) from None
            if not self._drop_options(sent, error.message):
                return Refused(self.quote(error.message))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise HandfulError(
                f"What {self.url} sends is no chat completion. Check --url, which usually ends "
                "in /v1."
            ) from None
        return self.reply_to(messages)

    def quote(self, said: object) -> str:
        """What the server said, fit to be shown."""
        text = str(said).replace(self._key, "[the key]") if self._key else str(said)
        return printable(" ".join(text.split())[:_MAX_QUOTED_CHARACTERS])

    def _drop_options(self, sent: dict[str, Any], complaint: str) -> bool:
        """Stop sending the options that a complaint names. Returns whether it names any."""
        complaint = complaint.lower().replace("schema", "response_format")
        named = [name for name in sent if name.removesuffix("_effort") in complaint]
        for name in named:
            if self._options.pop(name, None) is not None:
                note(f"The server does not take {name}, so the LLM is asked without it.")
        return bool(named)

    def _unreachable(self, error: Exception) -> HandfulError:
        return HandfulError(
            f"No answer from {self.url} ({self.quote(error.__cause__ or error)}). Start the "
            "server, or check --url."
        )

    def _failure(self, error: Any) -> HandfulError:
        status, said = error.status_code, self.quote(error.message)
        if status in (401, 403):  # not quoted, since servers repeat a part of the key
            problem = "refuses the key" if self._key else "needs a key"
            return HandfulError(
                f"{self.url} {problem} (status {status}). Set {KEY} to a valid one."
            )
        if status == 404 and self._models and self.llm not in self._models:
            offered = self.quote(listing(self._models))
            return HandfulError(f"{self.url} has no LLM {self.llm!r}. Give --llm one of {offered}.")
        if status == 429 or status >= 500:
            return HandfulError(
                f"{self.url} keeps failing: {said}. Repeat the command later, or with a lower "
                "--concurrency."
            )
        return HandfulError(
            f"{self.url} answers with status {status}: {said}. Check --llm, and --url, which "
            "usually ends in /v1. No redirect is followed."
        )


def _check_address(url: str) -> SplitResult:
    """The URL is not quoted, as it may hold a secret."""
    with suppress(ValueError):
        address = urlsplit(str(url).strip().rstrip("/").removesuffix("/chat/completions"))
        if "@" in address.netloc or address.query:
            address = address._replace(scheme="")
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address._replace(fragment="")
    raise HandfulError(
        "--url must be the server's address, such as http://localhost:11434/v1, with no password "
        f"and no ?query. A key goes in the environment variable {KEY}."
    )


def _find_key(address: SplitResult) -> str:
    """OPENAI_API_KEY is often set for other programs, so it goes to no third party."""
    its_own = urlsplit(os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com")
    is_its_own = (address.scheme, address.hostname) == (its_own.scheme, its_own.hostname)
    shared = os.environ.get("OPENAI_API_KEY") if is_its_own or is_loopback(address.hostname) else ""
    key = (os.environ.get(KEY) or shared or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise HandfulError(
            f"The key has a line break or a character beyond ASCII. Set {KEY} again."
        )
    return key
