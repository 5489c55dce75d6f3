"""Joins each recorded request to its calls and its route, and picks those that are worth replaying."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from testcarve.carve.building import snake_case
from testcarve.carve.timeline import direct_objects
from testcarve.model.evidence import Evidence, Process
from testcarve.model.trace import Call, Request, Symbol
from testcarve.model.values import Foreign, fingerprint, size

_PER_WAY = 4
_OF_A_FRAMEWORK = re.compile(
    r"django|rest_framework|flask|werkzeug|fastapi|starlette|sqlalchemy|sqlmodel|psycopg"
    r"|library:(IncomingMessage|ServerResponse|_?Request|_?Reply)$"
)
_SET_UP_IN_URLS = re.compile(r"django\.(?:contrib\.auth\.views|views\.generic)|rest_framework")
_PARAMETER = re.compile(r"(?<=/):\w+|\(\?P<\w+>[^)]*\)|<[^<>]*>|\{[^{}]*\}|(?<=/)[^/<{(]*\d[^/]*$|(?<=/)\d+(?=/)")


@dataclass(frozen=True, eq=False)
class Visit:
    process: Process
    request: Request
    calls: tuple[Call, ...]
    route: Symbol  # stands for the method and route as if they were a function, in the file of the handler
    handler: str  # its symbol, or that of its class; empty if it is a library's

    @cached_property
    def branches(self) -> frozenset[str]:
        """Those that it is known to have taken."""
        taken = (f"{call.symbol}@{n}" for call in self.calls if not call.importing for n in (0, *call.branches))
        return frozenset(taken)

    def as_call(self) -> Call:
        request = self.request
        given = [("request", f"{request.method} {request.path}"), *request.query]
        given += [("body", request.body.value)] if request.body else []
        return Call(
            request.id,
            self.route.id,
            request.end,
            flow=request.flow,
            quality=request.quality,
            args=tuple(given),
            result=request.status,
            outermost=True,
        )


class Pick(NamedTuple):
    visit: Visit
    seen: int  # requests that went the same way
    is_first: bool


def find_visits(evidence: Evidence) -> list[Visit]:
    """In the order in which they began. A request that met none of the project's files is no visit."""
    paths = {source.module: source.path for source in evidence.sources.values()}
    visits = []
    for process in evidence.processes:
        flows: dict[str, list[Call]] = defaultdict(list)
        for call in sorted(process.calls.values(), key=lambda call: call.id) if process.requests else ():
            flows[call.flow].append(call)
        for request in process.requests:
            calls = tuple(call for call in flows.get(request.flow, ()) if request.id < call.id < request.end)
            if visit := _visit(process, request, calls, paths, evidence):
                visits.append(visit)
    return sorted(visits, key=lambda visit: visit.request.started)


def _visit(
    process: Process, request: Request, calls: tuple[Call, ...], paths: dict[str, str], evidence: Evidence
) -> Visit | None:
    module, _, name = request.handler.partition(":")
    own = [symbol for symbol in evidence.symbols.values() if symbol.path == paths.get(module)]
    own = [s for s in own if name in s.name.partition(":")[2].split(".") or s.id.partition("::")[2] == name]
    ran = [evidence.symbols[call.symbol] for call in calls if not call.importing]
    path = paths.get(module) or next((symbol.path for symbol in ran), None)
    if path is None and _SET_UP_IN_URLS.match(request.handler):
        urls = [name for name in (f"{request.service.settings.partition('.')[0]}.urls", *paths) if name in paths]
        path = next((paths[name] for name in urls if name.rpartition(".")[2] == "urls"), None)
    if path is None or (request.service.framework and not request.route and request.status == 404):
        return None
    route = request.route or _PARAMETER.sub("{}", request.path)
    handler = f"{path}::{name}" if module in paths else ""
    is_function = bool(handler) and name[:1].islower() and "<" not in name
    words = [word for word in re.split(r"[\W_]+", _PARAMETER.sub("", route)) if word][-2:] or ["root"]
    words += ["detail"] if _PARAMETER.sub("#", route).rstrip("/$").endswith("#") else []
    title, method = snake_case(name if is_function else "_".join(words)), request.method.lower()
    line = min((symbol.first_line for symbol in own), default=0)
    called = f"{evidence.sources[path].module}:{title if title.startswith(f'{method}_') else f'{method}_{title}'}"
    symbol = Symbol(f"{handler or f'{path}::'} {request.method} {route}", called, line, line, "")
    return Visit(process, request, calls, symbol, handler)


def left_to_requests(evidence: Evidence, visits: Sequence[Visit]) -> dict[tuple[str, int], str]:
    """The calls that get no test of their own, by process and id, with their symbols.

    Handlers, queries and all that works on a framework's objects would need stand-ins that only mirror the code.
    """
    left = {}
    for visit in visits:
        for call in visit.calls:
            is_handler = bool(visit.handler) and f"{call.wraps or call.symbol}.".startswith(f"{visit.handler}.")
            is_handler |= not {"environ", "scope", "start_response", "send"}.isdisjoint(dict(call.args))
            if is_handler or any(call.id < query < call.end for query in visit.request.queries):
                left[visit.process.name, call.id] = call.symbol
    for process in evidence.processes if visits else ():
        for call in process.calls.values():
            met = direct_objects((call.receiver, call.args, call.result, call.yielded))
            if any(_OF_A_FRAMEWORK.match(part.type) for part in met if isinstance(part, Foreign)):
                left[process.name, call.id] = call.symbol
    return left


def rank_visits(visits: Iterable[Visit], keep_all: bool) -> list[Pick]:
    """A few for each way that a route went: the first, and the richest."""
    ways: dict[object, dict[bytes, Visit]] = defaultdict(dict)
    seen: dict[object, int] = defaultdict(int)
    for visit in visits:
        request = visit.request
        way = visit.route.id, request.status, visit.branches, request.user is None, tuple(dict(request.query))
        given = request.path, request.query, request.body, request.user, request.tables, request.reply
        ways[way].setdefault(fingerprint(given), visit)
        seen[way] += 1
    picked = []
    for key, distinct in ways.items():
        first, *others = sorted(distinct.values(), key=lambda visit: visit.request.quality == "late")
        others.sort(key=lambda visit: (visit.request.quality == "late", -size(visit.request.tables)))
        picked += [
            Pick(visit, seen[key], visit is first) for visit in [first, *others][: None if keep_all else _PER_WAY]
        ]
    return picked
