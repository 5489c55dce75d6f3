"""One request and its response, while they are under way."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from time import time
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.recorder.serving import contents
from testcarve_runtime.recorder.session import current_trace, printable
from testcarve_runtime.snapshot import Snapshot

if TYPE_CHECKING:
    from testcarve_runtime.recorder.serving.tables import Tables
    from testcarve_runtime.recorder.session import Session

Headers = list[tuple[str, str]]

_ROOM = 12_000
_TRACE_PARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-")
_TELLING_REPLY_HEADERS = re.compile(r"content-(?:type|disposition|encoding)$|location$|x-|www-auth|retry-after$")


class Exchange:
    """Every request gets one, so it is cheap to make. What only some need is a class attribute until it is set."""

    is_kept = False  # it will be written down
    is_late = False  # that was decided when it had already begun
    has_responded = False
    has_ended = False
    status = 0
    reply_headers: Iterable[tuple[Any, Any]] = ()
    body = b""
    reply = b""
    has_whole_reply = False
    error: BaseException | None = None
    app: Any = None
    framework = ""
    describe: Callable[[Exchange, Snapshot], dict[str, Any]] | None = None  # what only the framework knows
    native: Any = None  # the framework's own request
    stored_session: dict[str, Any] | None = None  # as it was loaded
    tables: Tables | None = None
    driver = ""  # the outermost library that it queried through
    trace_id = ""
    has_flow = False
    _flow = ""
    _head: dict[str, Any] | None = None

    def __init__(self, session: Session, interface: str, method: str, path: str, source: Any, read: Any) -> None:
        """`read` gives the scheme, query and headers of `source`."""
        self.session, self.interface, self.method, self.path = session, interface, method, path
        self.source, self._read = source, read
        self.shape = method, path
        self.began = next(session.ticks)

    def keep(self, late: bool = False) -> None:
        """Its credentials are learnt now, before any call can be recorded with them."""
        if not self.is_kept:
            self.is_kept, self.is_late = True, late
            self.novel: list[str] = []
            self.queries: list[int] = []
            self.outgoing: list[Callable[[Snapshot], dict[str, Any]]] = []  # each describes one, once it has ended
            self.started = time()
            self._read_head()

    def note_branch(self, branch: str) -> None:
        if not self.has_ended:
            self.keep(late=True)
            self.novel.append(branch)

    def add_body(self, data: bytes) -> None:
        if len(self.body) <= contents.LARGEST:
            self.body += data[: contents.LARGEST + 1]

    def add_reply(self, data: bytes) -> None:
        if len(self.reply) <= contents.LARGEST:
            self.reply += data[: contents.LARGEST + 1]

    def follow_trace(self, parent: str) -> None:
        """`parent` is a W3C traceparent header."""
        if not self.trace_id and (found := _TRACE_PARENT.match(parent)):
            self.trace_id = found[1]

    def flow(self) -> str:
        self.trace_id = self.trace_id or current_trace()
        if not self._flow:
            self._flow, self.has_flow = f"request:{self.session.trace.name}-{self.began}", True
            self._write_flow(None)
        return self._flow

    def _write_flow(self, outcome: str | None) -> None:
        label = f"{self.method} {self._read_head()['path']}"
        flow = {"r": "flow", "id": self._flow, "kind": "request", "label": printable(label), "outcome": outcome}
        self.session.write(flow | {"trace": self.trace_id}, scrub=True)

    def _read_head(self) -> dict[str, Any]:
        if self._head is None:
            snapshot, redactor = Snapshot(self.session.world, _ROOM), self.session.redactor
            scheme, query, headers = self._read(self.source)
            self.follow_trace(dict(headers).get("traceparent", ""))
            cookies = (pair for name, value in headers if name == "cookie" for pair in value.split(";"))
            self._head = {
                "scheme": scheme,
                "query": contents.pairs(snapshot, query),
                "cookies": [self._cookie(pair) for pair in cookies if "=" in pair],
                "headers": [[name, redactor.text(value, name)] for name, value in headers if name != "cookie"],
                "path": redactor.text(printable(self.path)),
            }
        return self._head

    def _cookie(self, pair: str) -> list[str]:
        name, _, value = self.session.redactor.text(pair.strip(), "cookie").partition("=")
        return [name, value]

    def conclude(self) -> int:
        """Writes what is wanted of it, and returns the cost."""
        snapshot = Snapshot(self.session.world, _ROOM)
        if self.is_kept:
            self.flow()
            self.session.write(self._record(snapshot), scrub=True)
        if self.has_flow:
            self._write_flow(str(self.status or "no response"))
        return _ROOM - snapshot.left + (self.tables.cost if self.tables else 0)

    def _record(self, snapshot: Snapshot) -> dict[str, Any]:
        head, redactor = self._read_head(), self.session.redactor
        replied = [(_text(name).lower(), _text(value)) for name, value in self.reply_headers]
        record = {
            "r": "request",
            "id": self.began,
            "end": next(self.session.ticks),
            "flow": self._flow,
            "started": self.started,
            "method": printable(self.method),
            **head,
            "body": contents.content(snapshot, self.body, dict(head["headers"]).get("content-type", "")),
            "status": self.status,
            "set_cookies": [self._cookie(v.partition(";")[0]) for name, v in replied if name == "set-cookie"],
            "reply_headers": [[n, redactor.text(v, n)] for n, v in replied if _TELLING_REPLY_HEADERS.match(n)],
            "novel": self.novel,
            "queries": self.queries,
            "tables": self.tables.records(self.driver) if self.tables else [],
            "outgoing": [describe(snapshot) for describe in self.outgoing],
            "service": {"interface": self.interface, "framework": self.framework},
        }
        facts = self.describe(self, snapshot) if self.describe else _describe_scope(self, snapshot)
        record["service"] |= facts.pop("service", {})
        if "settings" not in record["service"]:
            record["service"]["apps"] = _apps(self.session, self.app)
        if self.error is not None:
            record["raised"] = snapshot.error(self.error)
        if self.has_whole_reply and "content-encoding" not in dict(replied):
            media_type = dict(replied).get("content-type", "")
            reply = contents.content(snapshot, self.reply, media_type)
            record["reply"] = reply or {"form": "text", "value": ""}
        quality = "late" if self.is_late else "truncated" if self.tables and self.tables.is_partial() else "whole"
        return record | facts | {"quality": quality}


def _describe_scope(exchange: Exchange, snapshot: Snapshot) -> dict[str, Any]:
    """Starlette's router leaves what it found in the scope."""
    scope, route = exchange.native, exchange.path
    if type(scope) is not dict or "endpoint" not in scope:
        return {}
    for name, value in scope.get("path_params", {}).items():
        route = f"{route}/".replace(f"/{value}/", f"/{{{name}}}/", 1)[:-1]
    return {"route": snapshot.take(route), "handler": handler_name(scope["endpoint"])}


def handler_name(handler: Any) -> str:
    """Through the decorators that say what they wrap, and from a view to its class."""
    for _ in range(10):
        members = vars(handler) if type(handler) is FunctionType else {}
        inner = members.get("view_class") or members.get("cls") or members.get("__wrapped__")
        inner = handler.func if type(handler) is partial else handler.__func__ if type(handler) is MethodType else inner
        if inner is None:
            break
        handler = inner
    named = handler if type(handler) is FunctionType or issubclass(type(handler), type) else type(handler)
    return f"{named.__module__}:{named.__name__}"


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def _apps(session: Session, app: object) -> list[Any]:
    """The variables that hold it, even in a script, and the object itself, which a recorded call may have returned."""
    holders = [
        {"t": "named", "name": f"{module}:{name}"}
        for running_as, module in list(session.world.modules.items())
        for name, value in list(vars(sys.modules.get(running_as, sys)).items())
        if value is app and not name.startswith("_")
    ]
    return [*holders, Snapshot(session.world, 10, reach=0).take(app)]
