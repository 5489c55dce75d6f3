"""Spells a request, and the small client through which the tests of a block send theirs."""

from collections.abc import Callable, Iterator
from textwrap import dedent, indent
from urllib.parse import urlencode

from testcarve.languages.javascript.render.code import INDENT, Code, UnwritableError, array, call, flat, record
from testcarve.languages.javascript.render.expressions import entry
from testcarve.languages.javascript.render.scope import Scope, quoted
from testcarve.model.scenarios import Ask
from testcarve.model.trace import Content, Pairs
from testcarve.model.values import Joined, Table, Value

CLIENT = "clientOf"

_CLIENT = """
    /** Sends each request over a port of its own. It keeps cookies, and follows no redirect. */
    function {client}(listener{any}) {{
      const cookies{texts} = {{}};
      return async (method{text}, path{text}, {{ headers, json, body }}{any} = {{}}) => {{
        const server{any} = {http}.createServer(listener).listen(0, "127.0.0.1");
        await {once}(server, "listening");
        const cookie = Object.entries(cookies).map((pair) => pair.join("="));
        const type = json === undefined ? {{}} : {{ "content-type": "application/json" }};
        const createConnection = () => {connect}(server.address().port, "127.0.0.1");
        const options = {{ createConnection, method, path, headers: {{ cookie, ...type, ...headers }} }};
        const request = {http}.request(options);
        const [reply] = await {once}(request.end(body ?? JSON.stringify(json)), "response");
        const text = await {read}(reply);
        server.close();
        for (const line of reply.headers["set-cookie"] ?? []) {{
          const [name, value] = line.split(";")[0].split(/=(.*)/);
          cookies[name] = value;
        }}
        const data = text && /json/.test(reply.headers["content-type"]) ? JSON.parse(text) : undefined;
        return {{ status: reply.statusCode, headers: reply.headers, cookies, text, json: data }};
      }};
    }}"""


def client_text(scope: Scope, is_typed: bool) -> str:
    types = {"any": ": any", "text": ": string", "texts": ": Record<string, string>"}
    text = (
        dedent(_CLIENT)
        .lstrip()
        .format(
            client=CLIENT,
            http=scope.imported("node:http", "*", "http"),
            connect=scope.imported("node:net", "connect"),
            once=scope.imported("node:events", "once"),
            read=scope.imported("node:stream/consumers", "text", "textOf"),
            **{name: spelt * is_typed for name, spelt in types.items()},
        )
    )
    return indent(text, INDENT)


def connecting(app: Code, client: str) -> list[Code]:
    """The statements that give a test its `send`."""
    is_fastify = client == "fastify"
    ready: list[Code] = [("await ", app, ".ready()")] * is_fastify
    return [*ready, ("const send = ", call(CLIENT, (app, ".routing" * is_fastify)))]


def request(send: str, ask: Ask, write: Callable[[Value], Code]) -> Code:
    headers = [entry(name, write(value)) for name, value in (*ask.headers, *_implied_headers(ask))]
    options = [*[("headers: ", record(headers))] * bool(headers), *_body(ask.body, write)]
    return call(send, quoted(ask.member), _address(ask, write), *[record(options)] * bool(options))


def _address(ask: Ask, write: Callable[[Value], Code]) -> Code:
    if not ask.query:
        return write(ask.target)
    if isinstance(ask.target, str) and all(isinstance(value, str) for _, value in ask.query):
        return quoted(f"{ask.target}?{urlencode(ask.query)}")
    return write(ask.target), ' + "?" + ', _encoded(ask.query, write)


def _implied_headers(ask: Ask) -> Iterator[tuple[str, Value]]:
    if ask.cookies:
        parts = [part for name, value in ask.cookies for part in ("; ", f"{name}=", value)][1:]
        yield "cookie", "".join(map(str, parts)) if all(isinstance(p, str) for p in parts) else Joined(tuple(parts))
    if ask.body and ask.body.form == "form":
        yield "content-type", "application/x-www-form-urlencoded"


def _body(body: Content | None, write: Callable[[Value], Code]) -> list[Code]:
    match body:
        case None:
            return []
        case Content("form", Table(entries)):
            return [("body: ", _encoded(tuple((str(name), value) for name, value in entries), write))]
        case Content("json" | "text" | "bytes" as form, value):
            return [("json: " if form == "json" else "body: ", write(value))]
    raise UnwritableError("its body cannot be written in JavaScript")


def _encoded(pairs: Pairs, write: Callable[[Value], Code]) -> Code:
    if len(dict(pairs)) == len(pairs):
        fields: Code = record(entry(name, write(value)) for name, value in pairs)
    else:
        fields = array(flat(array((quoted(name), write(value)))) for name, value in pairs)
    return call("new URLSearchParams", fields), ".toString()"
