"""Hears what a request sends to other servers, where each library hands it to the network.

Nothing is read on the program's behalf: a reply's body is taken when the request ends, as far as it was read.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from json import dumps
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from testcarve_runtime.recorder.serving import contents
from testcarve_runtime.recorder.serving.exchange import Exchange
from testcarve_runtime.recorder.serving.patching import Patcher
from testcarve_runtime.snapshot import Snapshot

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

_MOST_CALLS = 50
_TELLING = re.compile(r"content-type$|location$|link$|retry-after$|etag$|x-(?:rate|total|next|page)", re.IGNORECASE)


class _Sent(NamedTuple):
    method: str
    url: str
    headers: Iterable[tuple[str, str]]
    body: Any


class Clients:
    def __init__(self, session: Session, patcher: Patcher) -> None:
        self._session, self._patcher = session, patcher
        self._read: WeakKeyDictionary[Any, bytearray] = WeakKeyDictionary()  # of urllib's responses

    def table(self) -> dict[str, Callable[[Any], bool]]:
        return {
            "requests.adapters": self._requests,
            "httpx._transports.default": partial(self._httpx, "httpx"),
            "httpx2._transports.default": partial(self._httpx, "httpx2"),
            "urllib.request": self._urllib,
            "aiohttp.client": self._aiohttp,
            "redis.client": partial(self._redis, "redis", self._patcher.around),
            "redis.asyncio.client": partial(self._redis, "redis.asyncio", self._patcher.around_awaited),
        }

    def _http(self, exchange: Exchange, client: str, sent: _Sent, reply: Callable[[], Any], error: Any) -> None:
        """`reply` gives the status, the headers and the body."""
        redactor = self._session.redactor
        headers = {str(name).lower(): redactor.text(str(value), str(name)) for name, value in sent.headers}
        exchange.follow_trace(headers.get("traceparent", ""))
        body = sent.body.encode() if type(sent.body) is str else sent.body if type(sent.body) is bytes else b""

        def describe(snapshot: Snapshot) -> dict[str, Any]:
            call = {
                "client": client,
                "method": sent.method,
                "url": redactor.text(sent.url),
                "headers": [*headers.items()],
            }
            call["body"] = contents.content(snapshot, body, headers.get("content-type", ""))  # type: ignore[assignment]
            if error is not None:
                return call | {"raised": {"t": "error", "type": snapshot.world.kind(error).name}}
            status, received, data = reply()
            kept = {
                str(name).lower(): redactor.text(value, str(name)) for name, value in received if _TELLING.match(name)
            }
            replied = contents.content(snapshot, data if type(data) is bytes else b"", kept.get("content-type", ""))
            return call | {"status": status, "reply_headers": [*kept.items()], "reply": replied}

        if len(exchange.outgoing) < _MOST_CALLS:
            exchange.outgoing.append(describe)

    def _requests(self, module: Any) -> bool:
        def hear(exchange: Exchange, args: Any, named: Any, response: Any, error: Any) -> None:
            request = args[1] if args[1:] else named["request"]
            sent = _Sent(request.method, request.url, request.headers.items(), request.body)
            reply = lambda: (response.status_code, response.headers.items(), response._content)  # noqa: E731
            self._http(exchange, "requests", sent, reply, error)

        return self._patcher.around(getattr(module, "HTTPAdapter", None), "send", hear)

    def _httpx(self, client: str, module: Any) -> bool:
        def hear(exchange: Exchange, args: Any, named: Any, response: Any, error: Any) -> None:
            request = args[1]
            sent = _Sent(request.method, str(request.url), request.headers.items(), vars(request).get("_content"))
            reply = lambda: (response.status_code, response.headers.items(), vars(response).get("_content"))  # noqa: E731
            self._http(exchange, client, sent, reply, error)

        is_joined = self._patcher.around_awaited(
            getattr(module, "AsyncHTTPTransport", None), "handle_async_request", hear
        )
        return is_joined and self._patcher.around(module.HTTPTransport, "handle_request", hear)

    def _urllib(self, module: Any) -> bool:
        def hear(exchange: Exchange, args: Any, named: Any, response: Any, error: Any) -> None:
            request = args[2]
            sent = _Sent(request.get_method(), request.full_url, request.header_items(), request.data)
            read = bytearray() if error else self._read.setdefault(response, bytearray())
            head = () if error else (response.status, response.headers.items())
            self._http(exchange, "urllib", sent, lambda: (*head, bytes(read)), error)

        def note(method: str, exchange: Exchange, response: Any, data: bytes) -> None:
            is_repeat = method == "readline" and response.chunked  # that goes through `read`
            if (
                not is_repeat
                and len(read := self._read.get(response, b"")) <= contents.LARGEST
                and response in self._read
            ):
                self._read[response][len(read) :] = data

        if not self._patcher.around(getattr(module, "AbstractHTTPHandler", None), "do_open", hear):
            return False
        responses = module.http.client.HTTPResponse
        return all(self._patcher.after(responses, name, partial(note, name)) for name in ("read", "read1", "readline"))

    def _aiohttp(self, module: Any) -> bool:
        def hear(exchange: Exchange, args: Any, named: Any, response: Any, error: Any) -> None:
            asked = None if error else (*response.history, response)[0].request_info
            url, headers = (str(asked.url), asked.headers.items()) if asked else (str(args[2]), ())
            body = dumps(named["json"], default=str) if named.get("json") is not None else named.get("data")
            reply = lambda: (response.status, response.headers.items(), response._body)  # noqa: E731
            self._http(exchange, "aiohttp", _Sent(str(args[1]).upper(), url, headers, body), reply, error)

        return self._patcher.around_awaited(getattr(module, "ClientSession", None), "_request", hear)

    def _redis(self, client: str, around: Callable[..., bool], module: Any) -> bool:
        def command(exchange: Exchange, words: Any, answer: Any, error: Any) -> None:
            snapshot = Snapshot(self._session.world, 2000, reach=0)
            key = words[1] if words[1:] and type(words[1]) is str else None  # `token:7` says what it holds
            name = key and next(filter(snapshot.world.redactor.is_telling_name, re.split(r"[:/]", key)), None)
            given = [snapshot.take(word, name if at > 1 else None) for at, word in enumerate(words)]
            call = {"client": client, "method": str(words[0]), "args": given[1:], "answer": snapshot.take(answer, name)}
            call |= {"raised": {"t": "error", "type": snapshot.world.kind(error).name}} if error else {}
            if len(exchange.outgoing) < _MOST_CALLS:
                exchange.outgoing.append(lambda _: call)

        def hear(exchange: Exchange, args: Any, named: Any, answer: Any, error: Any) -> None:
            command(exchange, args[1:], answer, error)

        def hear_pipeline(exchange: Exchange, queued: Any, named: Any, answers: Any, error: Any) -> None:
            for words, answer in zip(queued, answers or [None], strict=False):
                command(exchange, words, answer, error)

        def queued(args: Any) -> list[Any]:
            return [words for words, _ in args[0].command_stack]

        is_joined = around(getattr(module, "Pipeline", None), "execute", hear_pipeline, queued)
        return is_joined and around(module.Redis, "execute_command", hear)
