"""Stands between a WSGI server and its application."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from testcarve_runtime.recorder.serving.desk import Desk
from testcarve_runtime.recorder.serving.exchange import Exchange, Headers
from testcarve_runtime.recorder.serving.patching import hide


def serve(desk: Desk, call: Any, app: Any, framework: str, environ: Any, start_response: Any) -> Any:
    """`call` takes the environment and `start_response`. A request that is open already only learns its framework."""
    current = desk.session.request
    outer = current.get()
    try:
        if type(environ) is not dict or (outer is not None and not outer.has_responded):
            if outer is not None and framework and not outer.framework:
                outer.app, outer.framework = app, framework
            return call(environ, start_response)
        path = environ.get("PATH_INFO", "").encode("latin-1", "replace").decode(errors="replace")
        exchange = Exchange(desk.session, "wsgi", environ.get("REQUEST_METHOD", "GET"), path, environ, _head)
        exchange.app, exchange.framework = app, framework
        if (environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" in environ) and "wsgi.input" in environ:
            environ["wsgi.input"] = _Input(environ["wsgi.input"], exchange)

        def respond(status: Any, headers: Any, *rest: Any, **named: Any) -> Any:
            try:
                write = start_response(status, headers, *rest, **named)
            except BaseException as error:
                hide(error)
                raise
            exchange.status, exchange.reply_headers = int(status[:3]) if status[:3].isdigit() else 0, headers
            return write

        desk.open(exchange)
        token = current.set(exchange)
        try:
            result = call(environ, respond)
        except BaseException as error:
            exchange.error, exchange.status = error, exchange.status or 500
            desk.close(exchange)
            raise
        finally:
            current.reset(token)
        if type(result) in (list, tuple) and exchange.is_kept and not exchange.has_whole_reply:
            exchange.add_reply(b"".join(part for part in result if type(part) is bytes))
            exchange.has_whole_reply = True
        if exchange.has_whole_reply or not _may_follow(exchange, result, environ):
            desk.close(exchange)
            return result
        return _Stream(desk, exchange, result)
    except BaseException as error:
        hide(error)
        raise


def _may_follow(exchange: Exchange, result: Any, environ: dict[str, Any]) -> bool:
    """A server treats a file, and a result that has a length, in ways of their own."""
    is_wanted = exchange.is_kept or not exchange.status
    cls = type(result)
    is_plain = hasattr(cls, "__iter__") and not hasattr(cls, "__len__") and cls is not environ.get("wsgi.file_wrapper")
    return is_wanted and is_plain


def _head(environ: dict[str, Any]) -> tuple[str, str, Headers]:
    headers = [
        (name.removeprefix("HTTP_").lower().replace("_", "-"), value)
        for name, value in list(environ.items())
        if type(value) is str and value and (name.startswith("HTTP_") or name in ("CONTENT_TYPE", "CONTENT_LENGTH"))
    ]
    return environ.get("wsgi.url_scheme", "http"), environ.get("QUERY_STRING", ""), headers


class _Stream:
    def __init__(self, desk: Desk, exchange: Exchange, result: Any) -> None:
        self._desk, self._exchange, self._result = desk, exchange, result
        self._parts: Iterator[Any] | None = None

    def __iter__(self) -> _Stream:
        return self

    def __next__(self) -> Any:
        exchange, current = self._exchange, self._desk.session.request
        token = current.set(exchange)
        try:
            if self._parts is None:
                self._parts = iter(self._result)
            part = next(self._parts)
        except BaseException as error:
            exchange.has_whole_reply = type(error) is StopIteration
            exchange.error = None if exchange.has_whole_reply else error
            self._desk.close(exchange)
            hide(error)
            raise
        finally:
            current.reset(token)
        if type(part) is bytes:
            exchange.add_reply(part)
        if self._length == str(len(exchange.reply)):  # the server may be stopped as soon as its client has this
            exchange.has_whole_reply = True
            self._desk.close(exchange)
        return part

    @property
    def _length(self) -> str | None:
        return next((value for name, value in self._exchange.reply_headers if name.lower() == "content-length"), None)

    def close(self) -> None:
        self._desk.close(self._exchange)
        if hasattr(self._result, "close"):
            self._result.close()


class _Input:
    """Copies what the application reads of the body. Reading ahead could block, or use up what it means to refuse."""

    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._stream, self._exchange = stream, exchange

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.readline, b"")

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._stream, name)
        if name not in ("read", "read1", "readline", "readlines", "readinto"):
            return member

        def read(*args: Any, **named: Any) -> Any:
            try:
                found = member(*args, **named)
            except BaseException as error:
                hide(error)
                raise
            if found:
                data = bytes(args[0][:found]) if name == "readinto" else b"".join(found) if name[-1] == "s" else found
                self._exchange.add_body(data)
            return found

        return read
