"""Writes a request's scenario as the body of a test."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from testcarve.carve.requests.pins import CONFIG, SETTINGS
from testcarve.languages.python.render import lines
from testcarve.languages.python.render.body import Body, Mode, Writer, arranged
from testcarve.languages.python.render.checks import Checks
from testcarve.languages.python.render.expressions import Expressions, variable
from testcarve.languages.python.render.lines import Line
from testcarve.languages.python.render.scope import Scope, UnwritableError, import_lines
from testcarve.languages.python.services import outgoing
from testcarve.languages.python.services.clients import CLIENTS
from testcarve.languages.python.services.data import data_for
from testcarve.languages.python.services.setups import BASE_CLASS, share_setup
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
    Check,
    Let,
    Patch,
    Row,
    Scenario,
    SignIn,
    Step,
)
from testcarve.model.services import Service
from testcarve.model.values import Access, Items, Joined, Known, Named, Table, Temp, Value, Var, walk

_RESPONSE = "@response"
_OF_A_RESPONSE = ("reply", "header", "cookie")
_HASHERS = {
    "django": "{django.contrib.auth.hashers:make_password}({})",
    "werkzeug": "{werkzeug.security:generate_password_hash}({})",
    "bcrypt": "{bcrypt:.hashpw}({}.encode(), {bcrypt:.gensalt}(4)).decode()",
    "argon2": "{argon2:PasswordHasher}().hash({})",
}


def write_request(scenario: Scenario, scope: Scope, mode: Mode) -> Body:
    assert scenario.service is not None
    scope.used, scope.scripts = set(), {}
    share_setup(scenario.service, scope)
    scope.local_imports = set() if scenario.service.is_fresh else None
    try:
        return _RequestWriter(scenario, scenario.service, scope, mode).body()
    finally:
        scope.local_imports = None


class _Expressions(Expressions):
    """Also knows the parts of a response, and what a request leaves behind."""

    def __init__(self, scope: Scope, service: Service, owner: str, client: str) -> None:
        """`owner` stands before the names that the set-up provides."""
        super().__init__(scope)
        self.needs: set[str] = set()  # of those names
        self.client = CLIENTS[service.client](owner + client, self)
        self.data = data_for(service, f"{owner}db", self)
        self.has_own_outside = False
        self._owner = owner

    def provided(self, name: str) -> str:
        if name == "outside" and self.has_own_outside:
            return name
        self.needs.add(name)
        return self._owner + name

    def write(self, value: Value) -> str:
        match value:
            case Var(name, path) if path and path[0].how in _OF_A_RESPONSE:
                response, key = variable(_RESPONSE if name == RESULT else name, tight=True), str(path[0].key)
                read = {"reply": self.client.reply, "header": self.client.header, "cookie": self.client.cookie}
                return self.follow(read[path[0].how](response, key), path[1:])
            case Var(name, path) if name == ROWS and isinstance(columns := path[1].key, Items):
                self.needs.add("db")
                return self.follow(self.data.read(str(path[0].key), list(map(str, columns.items))), path[2:])
            case Var(name, path) if name == SESSION:
                session = self.client.session()
                return f"{session}.get({self.write(path[0].key)})" if path else f"dict({session})"
            case Var(name, path) if name == MAIL:
                parts = "message.body" if path else "(message.subject, message.to)"
                return f"[{parts} for message in {self.name('django.core:mail')}.outbox]"
            case Var(name, path) if name == SENT:
                is_of_headers = path[:1] == (Access("field", "headers"),)
                sent = f"{self.provided('outside')}.sent{'_headers' if is_of_headers else ''}"
                return self.follow(sent, path[is_of_headers:])
            case Var(name) if name == LEFT_OPEN:
                return f"{self.provided('db')}.left_open()"
            case Joined(parts) if not any(isinstance(part, Temp) for part in parts):
                return self._formatted(parts)
            case Known("upload", args):
                return f"{self.name('django.core.files.uploadedfile:SimpleUploadedFile')}({self.arguments(args)})"
            case Known("password_hash", (str(scheme), password)) if scheme in _HASHERS:
                pieces = [piece.partition("}") for piece in _HASHERS[scheme].split("{")[1:]]
                return "".join((self.name(name) if name else self.write(password)) + rest for name, _, rest in pieces)
        return super().write(value)

    def _formatted(self, parts: Sequence[Value]) -> str:
        if all(isinstance(part, str) for part in parts):
            return repr("".join(map(str, parts)))
        if len(parts) == 1:
            return f"str({self.write(parts[0])})"
        inner = [self.write(part) for part in parts if not isinstance(part, str)]
        if any(set(text) & set("'\"\\{") for text in inner):
            return " + ".join(repr(p) if isinstance(p, str) else f"str({self.write(p)})" for p in parts if p != "")
        pieces = (_in_f_string(part) if isinstance(part, str) else f"{{{self.write(part)}}}" for part in parts)
        return f'f"{"".join(pieces)}"'


def _in_f_string(text: str) -> str:
    """With both quotes in it, `repr` always takes the single one."""
    escaped = repr(f"'\"{text}")[4:-1].replace("\\'", "'").replace('"', '\\"')
    return escaped.replace("{", "{{").replace("}", "}}")


class _RequestWriter(Writer):
    def __init__(self, scenario: Scenario, service: Service, scope: Scope, mode: Mode) -> None:
        super().__init__(scenario, scope, mode)
        ask = scenario.act
        assert isinstance(ask, Ask)
        self._service, self._ask, self._is_pytest = service, ask, scope.style.framework == "pytest"
        self._client = "api_client" if ask.is_api and self._is_pytest else "client"
        self._own = _Expressions(scope, service, "" if self._is_pytest else "self.", self._client)
        self._expressions = self._own
        scope.used.update(("db", "client", "api_client", "outside", "session", "message"))

    def body(self) -> Body:
        scenario, service, scope = self._scenario, self._service, self._scope
        if any(isinstance(part, Temp) for part in walk((scenario.steps, scenario.checks))) or self._checks_files():
            self._own.uses_temp = True
            self._add_all(self._framework.temp())
        if service.client == "django" and any(probe.name == SENT for probe in scenario.probes):
            self._own_outside()
        imports_at = len(self._lines), self._depth
        for is_row, steps in groupby(arranged(scenario.steps[:-1]), lambda step: isinstance(step, Row)):
            (self._add_rows if is_row else self._add_others)(list(steps))
        self._add_act()
        imports = import_lines(scope.local_imports or ())
        self._lines[imports_at[0] : imports_at[0]] = [Line("statement", text, imports_at[1]) for text in imports]
        written = lines.source(lines.tidy(self._lines) if self._mode == "final" else self._lines, scope.used)
        if not self._is_pytest:
            return Body([], written, self._base())
        if self._ask.is_api:
            scope.helper("api_client")
        provided = [
            name for name in ("db", "outside") if name in self._own.needs or (name, service.client) == ("db", "django")
        ]
        return Body([self._client, *provided, *self._framework.fixtures], written)

    def _base(self) -> str:
        if self._service.client != "django":
            return BASE_CLASS
        return self._scope.use("rest_framework.test:APITestCase" if self._ask.is_api else "django.test:TestCase")

    def _own_outside(self) -> None:
        """Django's tests share no set-up."""
        world = f"{outgoing.outside_world(self._service, self._scope)}()"
        self._lines.append(Line("block", f"{world} as outside", self._depth))
        self._depth += 1
        self._own.has_own_outside = True

    def _add_rows(self, steps: Sequence[Step]) -> None:
        rows = [step for step in steps if isinstance(step, Row)]
        self._own.needs.add("db")
        for group in [[row] for row in rows] if self._mode != "final" else [rows]:
            if self._mode != "final":
                self._add("statement", f"observer.row({group[0].name!r})")
            for line in self._own.data.put(group):
                line.depth = self._depth
                self._lines.append(line)
        if self._mode != "final":
            self._add("statement", "observer.row('')")

    def _add_others(self, steps: Sequence[Step]) -> None:
        for step in steps:
            match step:
                case SignIn():
                    for text in self._own.client.sign_in(step):
                        self._add("statement", text)
                case Answered(call):
                    self._add("statement", outgoing.answer(self._own.provided("outside"), call, self._own))
                case Ask():
                    self._send(step, step.bind)
                case Let(name, Var() as value):  # it must stay out of the f-string that uses it
                    self._add("statement", self._own.write(value), name)
                case Assign(_, Known("plain_storages")):
                    self._add("block", f"{self._scope.helper('uncollected_static_files')}()", can_join=True)
                case Assign(Named(name), value) if name.startswith(SETTINGS):
                    setting = self._own.arguments((), [(name.removeprefix(SETTINGS), value)])
                    self._add("block", f"{self._own.name('django.test:override_settings')}({setting})", can_join=True)
                case Assign(Named(name), value) if name.startswith(CONFIG):
                    entry = self._own.write(Table(((name.removeprefix(CONFIG), value),)))
                    config = f"{self._own.client.name}.application.config"
                    self._add(
                        "block", f"{self._own.name('unittest.mock:patch')}.dict({config}, {entry})", can_join=True
                    )
                case _:
                    self._add_steps([step])

    def _send(self, ask: Ask, bind: str | None) -> None:
        kind: Literal["call", "statement"] = "statement" if bind in (None, _RESPONSE) else "call"
        for name, value in ask.cookies:
            self._add("statement", self._own.client.set_cookie(name, value))
        self._lines.append(Line(kind, self._own.client.request(ask), self._depth, bind))

    def _add_act(self) -> None:
        if self._mode == "observe":
            self._observe_request()
            return
        start = len(self._lines)
        self._send(self._ask, _RESPONSE)
        self._lines[start].starts_section = True
        plain = Checks(self._own, self._framework, {})
        for number, check in enumerate(self._scenario.checks):
            text = self._special(check) or plain.write(check)
            self._add("check", text if self._mode == "final" else f"with observer.check({number}):\n    {text}")

    def _observe_request(self) -> None:
        probes = list(enumerate(self._scenario.probes))
        stand_ins = [step.name for step in self._scenario.steps if isinstance(step, Patch) and step.name]
        variables = "{" + ", ".join(f"{name!r}: {variable(name)}" for name in stand_ins) + "}"
        context = f"{variables}, {{}}, {'tmp_path' if self._own.uses_temp else None}"
        for number, probe in (pair for pair in probes if pair[1].name == ROWS):
            self._add("statement", f"observer.probe({number}, lambda: {self._own.write(probe)}, before=True)")
        self._add("statement", f"observer.before({context})")
        self._send(self._ask, _RESPONSE)
        self._add("statement", f"observer.after({context})")
        for number, probe in probes:
            self._add("statement", f"observer.probe({number}, lambda: {self._own.write(probe)})")

    def _special(self, check: Check) -> str:
        """The checks that have no plain form, or a better one in Django."""
        write, response = self._own.write, variable(_RESPONSE)
        is_django_case = self._service.client == "django" and not self._is_pytest
        if is_django_case and check.subject.path and check.subject.path[0].key == "templates":
            return f"self.assertTemplateUsed({response}, {write(check.expected)})"
        if check.how == "in_order":
            if not isinstance(check.expected, Items):
                raise UnwritableError("an order needs two texts")
            first, second = (f"{write(check.subject)}.index({write(text)})" for text in check.expected.items)
            return f"assert {first} < {second}" if self._is_pytest else f"self.assertLess({first}, {second})"
        if check.how not in ("contains", "lacks"):
            return ""
        text, negation = self._own.argument(check.expected), "Not" if check.how == "lacks" else ""
        if is_django_case:
            status = self._scenario.checks[0].expected
            return (
                f"self.assert{negation}Contains({response}, {text}{'' if status == 200 else f', status_code={status}'})"
            )
        if self._is_pytest:
            return f"assert {text} {negation.lower()} in {write(check.subject)}"
        return f"self.assert{negation}In({text}, {write(check.subject)})"
