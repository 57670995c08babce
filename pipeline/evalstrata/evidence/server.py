"""Asking an OpenAI-compatible server. The SDK retries, with backoff and `Retry-After`."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, ValidationError

from evalstrata.core.errors import InputError, import_extra
from evalstrata.evidence.logs.records import Record

_OPENAI = "api.openai.com"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_FAILURES_IN_A_ROW = 10
_REFUSED = ("HTTP 400", "HTTP 413", "HTTP 422")
# A shorter "key" is a placeholder such as EMPTY, which a reply may hold by chance.
_SHORTEST_SECRET = 12


class Request(NamedTuple):
    """`about` says what is asked, and comes back with the reply. `body` holds request fields."""

    about: Mapping[str, Any]
    body: Mapping[str, Any]


class Reply(NamedTuple):
    """The text, or else the `error`. `served` is the model as the server names it."""

    text: str | None = None
    cut_off: bool = False
    served: str | None = None
    error: str | None = None


class _Message(Record):
    content: str | None = None


class _Choice(Record):
    message: _Message
    finish_reason: str | None = None


class _Completion(Record):
    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)


@dataclass(frozen=True)
class Server:
    base_url: str
    model: str
    key_variable: str | None = None
    concurrency: int = 4
    timeout: float = 600
    retries: int = 4

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.base_url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable() or {*"@? "} & {*self.base_url}:
            raise InputError(
                "--base-url takes an address like http://127.0.0.1:8080/v1, with no password or "
                "query. Put a key in an environment variable, and name that: --api-key-env NAME"
            )
        if not self.model.strip():
            raise InputError("--model is empty. Give the name that the server knows.")

    @property
    def backend(self) -> str:
        """The address without its path, where some gateways keep a secret."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc}"

    @property
    def host(self) -> str | None:
        return urlsplit(self.base_url).hostname

    def key(self) -> str:
        """Left to itself, the SDK would send OPENAI_API_KEY to any address."""
        if self.key_variable is None and self.host not in (_OPENAI, *_LOOPBACK):
            return ""
        key = os.environ.get(self.key_variable or "OPENAI_API_KEY", "").strip()
        if (self.key_variable and not key) or not (key.isascii() and key.isprintable()):
            # The name is not repeated: people paste the key itself here.
            raise InputError(
                "The key's environment variable is unset or holds no usable key. "
                "--api-key-env takes the variable's name, not the key."
            )
        return key


def request_body(
    prompt: str, system: str | None, decoding: Mapping[str, Any], repeat: int = 0
) -> dict[str, Any]:
    """Each repeat has its own seed, or a server that honours seeds would only say it again."""
    body = {name: value for name, value in decoding.items() if value is not None}
    if "seed" in body:
        body["seed"] += repeat
    turns = (("system", system), ("user", prompt))
    return body | {"messages": [{"role": role, "content": text} for role, text in turns if text]}


def ask_all(
    server: Server, requests: Iterable[Request], keep: Callable[[Request, Reply], None]
) -> None:
    """Send the requests, a few at a time, handing each reply to `keep` as it arrives.

    Raises InputError once it is plain that no request can succeed.
    """
    asyncio.run(_Session(server, keep).run(requests))


class _Session:
    def __init__(self, server: Server, keep: Callable[[Request, Reply], None]) -> None:
        self._openai = import_extra("openai", extra="openai")
        self._server, self._keep, self._key = server, keep, server.key()
        self._failures = 0
        self._reached = self._answered = False

    async def run(self, requests: Iterable[Request]) -> None:
        server, waiting = self._server, iter(requests)
        # The questions go to the given address alone: no redirect, and no proxy for this machine.
        http = self._openai.DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=server.host not in _LOOPBACK
        )
        async with self._openai.AsyncOpenAI(
            base_url=server.base_url,
            api_key=self._key or "none",
            timeout=self._openai.Timeout(server.timeout, connect=min(server.timeout, 10)),
            max_retries=server.retries,
            http_client=http,
        ) as client:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(server.concurrency):
                        workers.create_task(self._work(client, waiting))
            except ExceptionGroup as group:
                raise group.exceptions[0] from None

    async def _work(self, client: Any, waiting: Iterable[Request]) -> None:
        for request in waiting:
            reply = await self._ask(client, dict(request.body))
            self._keep(request, reply)
            self._answered |= reply.error is None
            # Once the server has answered, a refused request is that item's fault: too long, say.
            is_outage = reply.error and not (self._answered and reply.error.startswith(_REFUSED))
            self._failures = self._failures + 1 if is_outage else 0
            if self._failures >= _FAILURES_IN_A_ROW:
                raise InputError(f"Stopped after {self._failures} failures in a row: {reply.error}")

    async def _ask(self, client: Any, body: dict[str, Any]) -> Reply:
        if self._server.host == _OPENAI and "max_tokens" in body:
            # OpenAI's reasoning models refuse the old name, which is all that many servers know.
            body["max_completion_tokens"] = body.pop("max_tokens")
        try:
            # The SDK's own parsing checks nothing: an HTML page would come back as a string.
            response = await client.chat.completions.with_raw_response.create(
                model=self._server.model, messages=body.pop("messages"), extra_body=body
            )
            completion = _Completion.model_validate_json(response.content)
        except self._openai.APIStatusError as error:
            return self._refused(error.status_code, error.response.text)
        except self._openai.APITimeoutError:
            return Reply(error=f"no reply within {self._server.timeout:g} s")
        except self._openai.APIConnectionError:
            if not self._reached:
                raise InputError(
                    f"Cannot reach {self._server.backend}. Check --base-url and the server."
                ) from None
            return Reply(error="the connection broke")
        except ValidationError:
            return Reply(error="the server's reply is no chat completion")
        self._reached = True
        return self._read(completion)

    def _read(self, completion: _Completion) -> Reply:
        first = completion.choices[0]
        if first.finish_reason in ("content_filter", "error"):
            return Reply(error=f"the server withheld the reply ({first.finish_reason})")
        text, served = first.message.content or "", completion.model or ""
        if len(self._key) >= _SHORTEST_SECRET:
            text, served = (part.replace(self._key, "[key]") for part in (text, served))
        return Reply(text, first.finish_reason == "length", served or None)

    def _refused(self, status: int, body: str) -> Reply:
        self._reached = True
        said = " ".join((body.replace(self._key, "[key]") if self._key else body).split())[:300]
        if status == 401 or (status == 403 and not self._key):
            # Its text is left out, as servers quote a part of the key.
            raise InputError(
                f"The server wants a valid key (HTTP {status}). Put it in an environment variable, "
                "and name that: --api-key-env NAME"
            )
        if status in (404, 405) or status < 400:
            raise InputError(
                f"The server answered HTTP {status}: {said}\n"
                "Check --model, and --base-url, which usually ends in /v1."
            )
        return Reply(error=f"HTTP {status}: {said}")
