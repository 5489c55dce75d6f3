"""Drafts the scenarios that might replay one request, the most readable first."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.relocating import settle_files
from testcarve.carve.requests.credentials import mentions, passing_on, tokens_from, with_password
from testcarve.carve.requests.pins import SETTINGS, file_effects, pins_for
from testcarve.carve.requests.rows import Rows
from testcarve.carve.requests.visits import Visit
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.scenarios import (
    LEFT_OPEN,
    MAIL,
    RESULT,
    ROWS,
    SENT,
    SESSION,
    Answered,
    Ask,
    Assign,
    Let,
    Scenario,
    SignIn,
    Step,
)
from testcarve.model.services import Service
from testcarve.model.trace import Content, Outgoing, Request, Stored
from testcarve.model.values import Access, Bytes, Cut, Items, Named, Table, Var, fingerprint, walk

_LONGEST_HISTORY = 30
_READS = ("GET", "HEAD", "OPTIONS")
_HAS_SESSIONS = ("django", "flask")
_NOISE = re.compile(
    r"accept-encoding|connection|content-length|transfer-encoding|keep-alive|expect|sec-.*|upgrade-.*|trace\w+|baggage|"
    r"cache-control|pragma|priority|dnt|te|x-csrf-?token"
)
_OF_THE_FRAMEWORK = re.compile(r"session(?:id)?|.*csrf.*|messages", re.IGNORECASE)
_USUAL_REPLY_HEADERS = ("content-encoding", "x-frame-options", "x-content-type-options")


_ALL, _LAST, _NONE = slice(None), slice(-1, None), slice(0)


class _Way(NamedTuple):
    earlier: Sequence[Visit] = ()
    from_the_start: bool = False  # the data is as the earlier requests found it, since they are what changed it
    rehashes: bool = False
    keeps_header: bool = False  # signs in with it, and not the framework's way
    is_password_right: bool = True
    timed: slice = _ALL  # which of the requests have their clocks pinned
    is_quiet: bool = False
    is_thorough: bool = False


class RequestDrafter:
    def __init__(
        self,
        service: Service,
        visits: Sequence[Visit],
        evidence: Evidence,
        catalog: Catalog,
        setup: Sequence[Step] = (),
    ) -> None:
        """`visits` are all those of the service, in order. `setup` makes its application, where each test does that."""
        self._setup = setup
        self.service, self._visits, self._evidence, self._catalog = service, visits, evidence, catalog

    def drafts(self, visit: Visit) -> Iterator[Scenario]:
        """Raises UnbuildableError if there is none."""
        if any(isinstance(part, Cut) for part in walk((visit.request.body, visit.request.query))):
            raise UnbuildableError("its body was too big to record")
        seen: set[bytes] = set()
        obstacle = None
        for way in self._ways(visit):
            try:
                scenario = self._draft(visit, way)
            except UnbuildableError as error:
                obstacle = obstacle or error
                continue
            if (mark := fingerprint(scenario.steps)) not in seen:
                seen.add(mark)
                yield scenario
        if not seen and obstacle:
            raise obstacle

    def _ways(self, visit: Visit) -> Iterator[_Way]:
        yield _Way()
        yield _Way(rehashes=True)
        yield _Way(rehashes=True, is_password_right=False)
        yield _Way(rehashes=True, keeps_header=True)
        yield _Way(rehashes=True, is_quiet=True)
        yield _Way(rehashes=True, is_thorough=True)
        earlier = [
            v for v in self._visits[: self._visits.index(visit)] if v.process.recording == visit.process.recording
        ]
        if sources := _sources(visit.request, earlier, self.service.client in _HAS_SESSIONS):
            # A token that is made under a stopped clock has expired for the library that checks it.
            yield from (_Way(sources, rehashes=True, timed=timed) for timed in (_LAST, _NONE, _ALL))
        changes = [v for v in earlier if v in sources or (v.request.method not in _READS and v.request.status < 400)]
        if changes:
            history = _Way(changes[-_LONGEST_HISTORY:], from_the_start=True, rehashes=True)
            yield from (history._replace(timed=timed) for timed in ((_NONE, _ALL) if sources else (_ALL,)))

    def _draft(self, visit: Visit, way: _Way) -> Scenario:
        service, visits = self.service, [*way.earlier, visit]
        tables: dict[str, Stored] = {}
        for each in visits if way.from_the_start else reversed(visits):
            tables = {table.name: table for table in self._tables(each)} | tables
        rows = Rows(service, list(tables.values()), way.is_quiet)
        talk = [*self._signing_in(visit.request, rows, way), *self._asking(visits, way)]
        data: Sequence[Step] = rows.steps
        if way.rehashes:
            data = with_password(data, [each.request for each in visits], service.users, way.is_password_right)
        answers = [Answered(call) for each in visits for call in each.request.outgoing if _needs_answer(call)]
        pins = pins_for(visits, visits[way.timed], self._evidence, self._catalog, way.is_thorough)
        files = file_effects(visits)
        written = {effect.target for effect in files if effect.writes}
        if files and service.client != "django":
            pins = settle_files(pins, files, visit.process.header.root, written)[0]
        if service.client == "django":
            pins += [Assign(Named(SETTINGS + name), value) for name, value in service.options]
        steps = (*pins, *self._setup, *data, *answers, *talk)
        return Scenario(visit.route.id, steps, service=service, probes=tuple(self._probes(visit)))

    def _tables(self, visit: Visit) -> Sequence[Stored]:
        """One that was recorded late has those of the nearest request to its route, for what it lacks."""
        request = visit.request
        if request.quality != "late":
            return request.tables
        alike = [v.request for v in self._visits if v.route.id == visit.route.id and v.request.quality != "late"]
        nearest = min(alike, key=lambda other: abs(other.started - request.started), default=request)
        return list({table.name: table for table in (*nearest.tables, *request.tables)}.values())

    def _signing_in(self, request: Request, rows: Rows, way: _Way) -> Iterator[SignIn]:
        is_signed_in = request.user is not None and not (request.by_header and way.keeps_header)
        user = rows.variable(self.service.users, request.user or "") if is_signed_in else None
        session = tuple(pair for pair in request.session if not any(isinstance(p, Cut) for p in walk(pair)))
        if (user or session) and self.service.client in _HAS_SESSIONS and not way.from_the_start:
            yield SignIn(user, request.by_header and request.is_api, tuple(p for p in session if "csrf" not in p[0]))

    def _asking(self, visits: Sequence[Visit], way: _Way) -> list[Step]:
        """The client keeps the cookies that earlier requests were given, and their tokens are passed on."""
        steps: list[Step] = []
        kept: set[str] = set()
        tokens: dict[str, Var] = {}
        for number, visit in enumerate(visits):
            request = visit.request
            ask: Step = self._ask(request, kept, way, visits[-1].request.is_api)
            for token, variable in tokens.items():
                ask = passing_on(ask, token, variable)
            later = [other.request for other in visits[number + 1 :]]
            handed = [(t, path) for t, path in tokens_from(request) if any(mentions(r, t) for r in later)]
            steps.append(replace(ask, bind=f"reply_{number}" if handed else None))
            for token, path in (pair for pair in handed if pair[0] not in tokens):
                tokens[token] = Var(f"{path[-1].key}_{len(tokens)}")
                steps.append(Let(tokens[token].name, Var(f"reply_{number}", path)))
            kept.update(dict(request.set_cookies))
        return steps

    def _ask(self, request: Request, kept: set[str], way: _Way, is_api: bool) -> Ask:
        has_sessions, body = self.service.client in _HAS_SESSIONS, request.body
        left_out = {"authorization"} if request.by_header and not way.keeps_header and not way.from_the_start else set()
        left_out |= {"content-type"} if body is None or body.form not in ("text", "bytes") else set()
        left_out |= set() if way.is_thorough and self.service.client != "django" else {"host"}
        headers = [(name, value) for name, value in request.headers if not (_NOISE.fullmatch(name) or name in left_out)]
        if has_sessions and body and body.form in ("form", "multipart") and isinstance(body.value, Table):
            fields = tuple(pair for pair in body.value.entries if "csrf" not in str(pair[0]))
            body = Content(body.form, Table(fields)) if fields else None
        return Ask(
            "request",
            request.path,
            request.method,
            query=request.query,
            headers=tuple((n, re.sub(r":\d+$", "", str(v)) if n == "host" else v) for n, v in headers),
            cookies=tuple(
                (name, value)
                for name, value in request.cookies
                if name not in kept and not (has_sessions and _OF_THE_FRAMEWORK.fullmatch(name))
            ),
            body=body,
            is_secure=request.scheme == "https",
            is_api=is_api,
        )

    def _probes(self, visit: Visit) -> Iterator[Var]:
        """The status comes first."""
        request, service = visit.request, self.service
        is_json = str(dict(request.reply_headers).get("content-type")).partition(";")[0].endswith("json")
        parts = ["status", "json" if is_json else "text"]
        parts += ["templates", "messages"] if service.client == "django" and not is_json else []
        yield from (Var(RESULT, (Access("reply", part),)) for part in parts)
        headers = [name for name in dict(request.reply_headers) if name not in _USUAL_REPLY_HEADERS]
        yield from (Var(RESULT, (Access("header", name),)) for name in headers)
        for name in dict(request.set_cookies):
            if not (service.client in _HAS_SESSIONS and _OF_THE_FRAMEWORK.fullmatch(name)):
                yield Var(RESULT, (Access("cookie", name),))
        for model in filter(None, (service.model(table.name) for table in self._tables(visit))):
            columns = Items("list", tuple(field.name for field in model.fields))
            yield Var(ROWS, (Access("rows", model.table), Access("columns", columns)))
        yield from [Var(SESSION)] if service.client in _HAS_SESSIONS else []
        yield from [Var(SENT), Var(SENT, (Access("field", "headers"),))] if request.outgoing else []
        yield from [Var(MAIL), Var(MAIL, (Access("text"),))] if service.client == "django" else []
        yield from [Var(LEFT_OPEN)] if service.driver == "sqlite3" else []


def _needs_answer(call: Outgoing) -> bool:
    """A command that has none gets None, which to a cache is a miss. No test should hold a pickle."""
    is_pickled = any(isinstance(part, Bytes) and part.latin1.startswith("\x80") for part in walk(call.answer))
    return bool(call.url or call.raised) or not (call.answer is None or is_pickled)


def _sources(request: Request, earlier: Sequence[Visit], has_sessions: bool) -> list[Visit]:
    """The requests that were given the cookies and tokens that this one carries, and in turn theirs."""
    found: list[Visit] = []
    cookies = {pair for pair in request.cookies if not (has_sessions and _OF_THE_FRAMEWORK.fullmatch(pair[0]))}
    tokens: set[str] = set()
    for at in range(len(earlier) - 1, -1, -1):
        other = earlier[at].request
        handed = {token for token, _ in tokens_from(other) if mentions(request, token) and other.method not in _READS}
        if handed - tokens or cookies.intersection(other.set_cookies):
            tokens, cookies = tokens | handed, cookies.difference(other.set_cookies)
            found += earlier[at], *_sources(other, earlier[:at], has_sessions)
    return [visit for visit in earlier if visit in found]
