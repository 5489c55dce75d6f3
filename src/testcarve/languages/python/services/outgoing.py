"""The helper that answers a request's calls to other servers from the recording, and keeps what was sent."""

from collections.abc import Callable
from urllib.parse import urlsplit

from testcarve.languages.python.render.expressions import Expressions
from testcarve.languages.python.render.scope import Scope, UnwritableError
from testcarve.model.services import Service
from testcarve.model.trace import Outgoing
from testcarve.model.values import Table, Value

# For each library: an error for a timeout, and one for any other failure.
_ERRORS = {
    "requests": ("requests:.Timeout", "requests:.ConnectionError"),
    "httpx": ("httpx:.ReadTimeout", "httpx:.ConnectError"),
    "httpx2": ("httpx2:.ReadTimeout", "httpx2:.ConnectError"),
    "urllib": ("builtins:TimeoutError", "urllib.error:URLError"),
    "aiohttp": ("asyncio:.TimeoutError", "aiohttp:.ClientConnectionError"),
    "redis": ("redis:.TimeoutError", "redis:.ConnectionError"),
    "redis.asyncio": ("redis:.TimeoutError", "redis:.ConnectionError"),
}
_USUAL_HEADERS = "host user-agent accept accept-encoding connection content-length content-type"


def answer(outside: str, call: Outgoing, expressions: Expressions) -> str:
    """The statement that queues it."""
    error = None
    if call.raised and call.client in _ERRORS:
        is_timeout = "timeout" in call.raised.type.lower()
        error = f"{expressions.name(_ERRORS[call.client][not is_timeout])}({'timed out' if is_timeout else 'down'!r})"
    if call.client.startswith("redis"):
        given = expressions.arguments([call.method, *call.args[:1]] if call.args else [call.method, None])
        return f"{outside}.answer_command({given}, {error or expressions.whole(call.answer, 'answer')})"
    named: list[tuple[str, Value]] = [("status", call.status)] if call.status not in (0, 200) else []
    if call.reply and call.reply.form in ("json", "text", "bytes"):
        named.append(("json" if call.reply.form == "json" else "body", call.reply.value))
    is_implied = call.reply is None or call.reply.form == "json"
    if headers := tuple(pair for pair in call.reply_headers if pair[0] != "content-type" or not is_implied):
        named.append(("headers", Table(headers)))
    given = expressions.arguments([call.method, urlsplit(call.url).path], named)
    return f"{outside}.answer({given}{f', error={error}' if error else ''})"


def outside_world(service: Service, scope: Scope) -> str:
    """The name of the context manager, which gives an object with `sent`."""
    if unknown := set(service.clients) - _ADAPTERS.keys():
        raise UnwritableError(f"its calls through {min(unknown)} cannot be answered")
    use, kinds = scope.use, {client.partition(".")[0] == "redis" for client in service.clients}
    adapters = [_ADAPTERS[client](client, scope) for client in service.clients]
    patches = "\n".join(f"        stack.enter_context({patch})" for _, own in adapters for patch in own)
    functions = "\n\n".join(dict.fromkeys(text for text, _ in adapters))
    scope.helpers["outside_world"] = f'''class Outside:
    """Answers in the place of other servers, and keeps what was sent to them."""

    def __init__(self):
        self.answers, self.sent, self.sent_headers = {{}}, [], []

    def next_answer(self, verb, subject):
        """The last one for a subject is repeated. A subject that has none takes any for its verb."""
        others = (answers for key, answers in self.answers.items() if key[0] == verb)
        waiting = self.answers.get((verb, subject)) or next(others, [None])
        answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        if isinstance(answer, Exception):
            raise answer
        return answer
{_http(scope) if False in kinds else ""}{_COMMANDS if True in kinds else ""}

@{use("contextlib:contextmanager")}
def outside_world():
    """Keep the service's calls from reaching the network."""
    outside = Outside()

{functions}

    with {use("contextlib:ExitStack")}() as stack:
{patches}
        yield outside'''
    return "outside_world"


def _http(scope: Scope) -> str:
    use = scope.use
    return f"""
    def answer(self, method, path, *, status=200, json=None, body="", headers=(), error=None):
        if json is not None:
            body, headers = {use("json:dumps")}(json), {{"content-type": "application/json", **dict(headers)}}
        reply = status, dict(headers), body.encode() if isinstance(body, str) else body
        self.answers.setdefault((method, path), []).append(error or reply)

    def request(self, method, url, headers, body):
        headers = {{name.lower(): value for name, value in dict(headers).items()}}
        body = body.decode(errors="replace") if isinstance(body, bytes) else body
        if body and "json" in headers.get("content-type", ""):
            body = {use("json:loads")}(body)
        self.sent.append((method, url, body) if body else (method, url))
        self.sent_headers.append({{name: headers[name] for name in headers if name not in {_USUAL_HEADERS!r}.split()}})
        reply = self.next_answer(method, {use("urllib.parse:urlsplit")}(url).path)
        assert reply, f"nothing answers {{method}} {{url}}"
        return reply
"""


_COMMANDS = """
    def answer_command(self, name, key, answer):
        self.answers.setdefault((name, key), []).append(answer)

    def command(self, name, *args):
        self.sent.append((name, *args))
        return self.next_answer(name, args[0] if args else None)
"""

_Adapter = tuple[str, list[str]]  # functions, and the patches that put them in place


def _patch(scope: Scope, target: str, function: str) -> str:
    return f"{scope.use('unittest.mock:patch')}({target!r}, {function})"


def _requests(client: str, scope: Scope) -> _Adapter:
    use = scope.use
    text = f"""    def through_requests(adapter, request, **options):
        status, headers, body = outside.request(request.method, request.url, request.headers, request.body)
        raw = {use("urllib3:HTTPResponse")}({use("io:BytesIO")}(body), headers, status, preload_content=False)
        raw.reason = {use("http.client:responses")}.get(status)
        return adapter.build_response(request, raw)"""
    return text, [_patch(scope, "requests.adapters.HTTPAdapter.send", "through_requests")]


def _httpx(client: str, scope: Scope) -> _Adapter:
    text = f"""    def through_{client}(transport, request):
        status, headers, body = outside.request(request.method, str(request.url), request.headers, request.read())
        return {scope.use(f"{client}:")}.Response(status, headers=headers, content=body)

    async def through_async_{client}(transport, request):
        await request.aread()
        return through_{client}(transport, request)"""
    return text, [
        _patch(scope, f"{client}.HTTPTransport.handle_request", f"through_{client}"),
        _patch(scope, f"{client}.AsyncHTTPTransport.handle_async_request", f"through_async_{client}"),
    ]


def _urllib(client: str, scope: Scope) -> _Adapter:
    use = scope.use
    text = f"""    def through_urllib(handler, connection, request, **options):
        method, sent = request.get_method(), request.header_items()
        status, headers, body = outside.request(method, request.full_url, sent, request.data)
        head = [f"HTTP/1.0 {{status}} {{{use("http.client:responses")}.get(status)}}", *map(": ".join, headers.items())]
        stream = {use("io:BytesIO")}("\\r\\n".join([*head, "", ""]).encode() + body)
        response = {use("http.client:")}.HTTPResponse({use("types:SimpleNamespace")}(makefile=lambda mode: stream))
        response.begin()
        response.url, response.msg = request.full_url, response.reason
        return response"""
    return text, [_patch(scope, "urllib.request.AbstractHTTPHandler.do_open", "through_urllib")]


def _aiohttp(client: str, scope: Scope) -> _Adapter:
    use, aiohttp, mock = scope.use, scope.use("aiohttp:"), scope.use("unittest.mock:MagicMock")
    text = f"""    async def through_aiohttp(session, method, url, **options):
        url = str(session._build_url(url).update_query(options.get("params") or {{}}))
        sent = {{**session.headers, **(options.get("headers") or {{}})}}
        status, headers, body = outside.request(method, url, sent, options.get("json") or options.get("data"))
        response = {mock}({aiohttp}.ClientResponse, status=status, ok=status < 400)
        response.headers = {use("multidict:CIMultiDict")}(headers)
        response.read.return_value, response.text.return_value = body, body.decode(errors="replace")
        response.json.side_effect = lambda **_: {use("json:loads")}(body)
        response.__aenter__.return_value, response.__aexit__.return_value = response, False
        if status >= 400:
            error = {aiohttp}.ClientResponseError({mock}(real_url=url), (), status=status)
            response.raise_for_status.side_effect = error
        if options.get("raise_for_status") or session.raise_for_status:
            response.raise_for_status()
        return response"""
    return text, [_patch(scope, "aiohttp.ClientSession._request", "through_aiohttp")]


def _redis(client: str, scope: Scope) -> _Adapter:
    prefix, name = ("async ", "async_redis") if client.endswith("asyncio") else ("", "redis")
    text = f"""    {prefix}def through_{name}(client, *words, **options):
        return outside.command(*words)

    {prefix}def through_{name}_pipeline(pipeline, *_, **options):
        queued, pipeline.command_stack = pipeline.command_stack, []
        return [outside.command(*words) for words, _ in queued]"""
    return text, [
        _patch(scope, f"{client}.client.Redis.execute_command", f"through_{name}"),
        _patch(scope, f"{client}.client.Pipeline.execute", f"through_{name}_pipeline"),
    ]


_ADAPTERS: dict[str, Callable[[str, Scope], _Adapter]] = {
    "requests": _requests,
    "httpx": _httpx,
    "httpx2": _httpx,
    "urllib": _urllib,
    "aiohttp": _aiohttp,
    "redis": _redis,
    "redis.asyncio": _redis,
}
