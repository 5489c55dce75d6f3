"""How each framework's test client is asked, and how its answer is read."""

from urllib.parse import quote

from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import UnwritableError
from testcarve.model.scenarios import Ask, SignIn
from testcarve.model.trace import Content, Pairs
from testcarve.model.values import Items, Joined, Known, Table, Value

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_IN_PATH, _IN_QUERY = "/:@!$&'()*+,;=", "/:@,"
_FORM = "application/x-www-form-urlencoded"


class Client:
    """It speaks as httpx does, and so as Starlette's does. `name` is the expression for the client."""

    any_method = "request"
    raw = "content"

    def __init__(self, name: str, expressions: Expressions) -> None:
        self.name, self._expressions = name, expressions

    def request(self, ask: Ask) -> str:
        headers = [(name.title(), value) for name, value in ask.headers]
        arguments = [self._url(ask), *self._body(ask, headers), *self._options(ask)]
        if headers:
            arguments.append(f"headers={self._expressions.write(Table(tuple(headers)))}")
        if self._has_method(ask):
            return f"{self.name}.{ask.member.lower()}({', '.join(arguments)})"
        return f"{self.name}.{self.any_method}({', '.join(self._with_method(ask, arguments))})"

    def reply(self, response: str, part: Value) -> str:
        parts = {"status": "status_code", "json": "json()", "text": "text"}
        if part not in parts:
            raise UnwritableError(f"its response has no {part}")
        return f"{response}.{parts[str(part)]}"

    def header(self, response: str, name: str) -> str:
        return f"{response}.headers[{name.title()!r}]"

    def cookie(self, response: str, name: str) -> str:
        return f"{response}.cookies[{name!r}]"

    def set_cookie(self, name: str, value: Value) -> str:
        return f"{self.name}.cookies[{name!r}] = {self._expressions.write(value)}"

    def sign_in(self, step: SignIn) -> list[str]:
        raise UnwritableError("its client has no way to sign in")

    def session(self) -> str:
        raise UnwritableError("its client has no session")

    def _has_method(self, ask: Ask) -> bool:
        return ask.member in _METHODS and (ask.body is None or ask.member in ("POST", "PUT", "PATCH"))

    def _with_method(self, ask: Ask, arguments: list[str]) -> list[str]:
        return [repr(ask.member), *arguments]

    def _url(self, ask: Ask) -> str:
        path = ask.target.parts if isinstance(ask.target, Joined) else (ask.target,)
        parts = [self._origin(ask), *(_encoded(part, _IN_PATH) for part in path)]
        for number, (name, value) in enumerate(ask.query):
            parts += f"{'&' if number else '?'}{quote(name, '[]')}=", _encoded(value, _IN_QUERY)
        return self._expressions.write(Joined(tuple(parts)))

    def _origin(self, ask: Ask) -> str:
        return "https://testserver" if ask.is_secure else ""

    def _options(self, ask: Ask) -> list[str]:
        return []

    def _body(self, ask: Ask, headers: list[tuple[str, Value]]) -> list[str]:
        """It takes out of `headers` what it says in another way."""
        body, whole = ask.body, self._expressions.whole
        if body is None:
            return []
        if body.form in ("text", "bytes"):
            return [f"{self.raw}={whole(body.value, 'body')}"]
        _take(headers, "Content-Type")
        return [f"json={whole(body.value, 'body')}"] if body.form == "json" else self._form(body)

    def _form(self, body: Content) -> list[str]:
        entries = _entries(body)
        files = [(name, Items("tuple", value.args)) for name, value in entries if isinstance(value, Known)]
        fields = _grouped(tuple((name, value) for name, value in entries if not isinstance(value, Known)))
        listed = Items("list", tuple(Items("tuple", pair) for pair in files))
        uploads = Table(tuple(files)) if len(dict(files)) == len(files) else listed
        given = (("data", fields, fields.entries), ("files", uploads, files))
        return [f"{keyword}={self._expressions.write(value)}" for keyword, value, has_any in given if has_any]


class Plain(Client):
    """The small client that a test file gets for an application with no framework."""

    def header(self, response: str, name: str) -> str:
        return f"{response}.headers[{name.lower()!r}]"

    def cookie(self, response: str, name: str) -> str:
        return f"{self.name}.cookies[{name!r}]"

    def _has_method(self, ask: Ask) -> bool:
        return False

    def _form(self, body: Content) -> list[str]:
        if body.form == "multipart":
            raise UnwritableError("it uploads a form, which needs a framework's own client")
        return super()._form(body)


class Flask(Client):
    any_method = "open"
    raw = "data"

    def reply(self, response: str, part: Value) -> str:
        return f"{response}.json" if part == "json" else super().reply(response, part)

    def cookie(self, response: str, name: str) -> str:
        return f"{self.name}.get_cookie({name!r}).value"

    def set_cookie(self, name: str, value: Value) -> str:
        return f"{self.name}.set_cookie({name!r}, {self._expressions.write(value)})"

    def sign_in(self, step: SignIn) -> list[str]:
        stores = (f"    session[{key!r}] = {self._expressions.write(value)}" for key, value in step.session)
        return ["\n".join([f"with {self.name}.session_transaction() as session:", *stores])] if step.session else []

    def session(self) -> str:
        return f"{self._expressions.scope.helper('session_of')}({self.name})"

    def _has_method(self, ask: Ask) -> bool:
        return ask.member in _METHODS

    def _with_method(self, ask: Ask, arguments: list[str]) -> list[str]:
        return [*arguments, f"method={ask.member!r}"]

    def _origin(self, ask: Ask) -> str:
        return "https://localhost" if ask.is_secure else ""

    def _form(self, body: Content) -> list[str]:
        def upload(file: Known) -> Value:
            return Items("tuple", (Known("byte_stream", file.args[1:2]), *file.args[::2]))

        entries = tuple((name, upload(v) if isinstance(v, Known) else v) for name, v in _entries(body))
        return [f"data={self._expressions.write(_grouped(entries))}"]


class Django(Client):
    any_method = "generic"

    def reply(self, response: str, part: Value) -> str:
        if part == "messages":
            get_messages = self._expressions.name("django.contrib.messages:get_messages")
            return f"[str(message) for message in {get_messages}({response}.wsgi_request)]"
        own = {"text": f"{response}.content.decode()", "templates": f"{response}.templates[0].name"}
        return own.get(str(part)) or super().reply(response, part)

    def cookie(self, response: str, name: str) -> str:
        return f"{response}.cookies[{name!r}].value"

    def sign_in(self, step: SignIn) -> list[str]:
        write, how = self._expressions.write, "force_authenticate" if step.by_header else "force_login"
        stores = [f"session[{key!r}] = {write(value)}" for key, value in step.session]
        return [
            *([f"{self.name}.{how}({write(step.user)})"] if step.user else []),
            *([f"session = {self.name}.session", *stores, "session.save()"] if stores else []),
        ]

    def session(self) -> str:
        return f"{self.name}.session"

    def _has_method(self, ask: Ask) -> bool:
        return ask.member in _METHODS and (ask.body is None or ask.member not in ("GET", "HEAD"))

    def _origin(self, ask: Ask) -> str:
        return ""

    def _options(self, ask: Ask) -> list[str]:
        return ["secure=True"] if ask.is_secure else []

    def _body(self, ask: Ask, headers: list[tuple[str, Value]]) -> list[str]:
        body, expressions, media_type = ask.body, self._expressions, _take(headers, "Content-Type")
        if body is None:
            return []
        if body.form == "json" and not isinstance(body.value, str) and self._has_method(ask):
            how = "format='json'" if ask.is_api else "content_type='application/json'"
            return [expressions.whole(body.value, "body"), how]
        if body.form == "json":
            dumps = f"{expressions.name('json:.dumps')}({expressions.write(body.value)})"
            return [dumps, "content_type='application/json'"]
        if body.form in ("text", "bytes"):
            return [expressions.whole(body.value, "body"), f"content_type={media_type or 'text/plain'!r}"]
        fields = expressions.write(_grouped(_entries(body)))
        if ask.is_api or ask.member == "POST":
            return [fields, *(["format='multipart'"] if ask.is_api else [])]
        return [f"{expressions.name('urllib.parse:urlencode')}({fields}, doseq=True)", f"content_type={_FORM!r}"]


CLIENTS: dict[str, type[Client]] = {
    "django": Django,
    "flask": Flask,
    "starlette": Client,
    "wsgi": Plain,
    "asgi": Plain,
}


def _encoded(part: Value, safe: str) -> Value:
    return quote(part, safe) if isinstance(part, str) else part


def _take(headers: list[tuple[str, Value]], name: str) -> Value:
    found = dict(headers).get(name)
    headers[:] = [pair for pair in headers if pair[0] != name]
    return found


def _entries(body: Content) -> Pairs:
    if not isinstance(body.value, Table):
        raise UnwritableError("its form was not recorded whole")
    return tuple((str(name), value) for name, value in body.value.entries)


def _grouped(entries: Pairs) -> Table:
    """A name that comes more than once gets a list."""
    values = {name: tuple(value for other, value in entries if other == name) for name, _ in entries}
    return Table(tuple((name, each[0] if len(each) == 1 else Items("list", each)) for name, each in values.items()))
