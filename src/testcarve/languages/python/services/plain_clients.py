"""The test client that a module gets for an application with no framework. It needs only the standard library."""

from testcarve.languages.python.render.scope import Scope


def plain_client(interface: str, scope: Scope) -> str:
    """The name of its class."""
    use = scope.use
    scope.helpers["Client"] = f'''class Client:
    """Sends requests straight to the application, and keeps its cookies."""

    def __init__(self, app):
        self.app, self.cookies = app, {{}}

    def request(self, method, url, *, headers=(), json=None, data=None, content=b""):
        sent = {{"host": "testserver"}}
        if json is not None:
            sent["content-type"], content = "application/json", {use("json:dumps")}(json)
        if data is not None:
            sent["content-type"] = "application/x-www-form-urlencoded"
            content = {use("urllib.parse:urlencode")}(data, doseq=True)
        if self.cookies:
            sent["cookie"] = "; ".join(f"{{name}}={{value}}" for name, value in self.cookies.items())
        body = content.encode() if isinstance(content, str) else content
        sent |= {{"content-length": str(len(body))}} | {{name.lower(): value for name, value in dict(headers).items()}}
        status, received, reply = self.send(method, {use("urllib.parse:urlsplit")}(url), sent, body)
        received = [(name.lower(), value) for name, value in received]
        self.cookies.update(v.partition(";")[0].partition("=")[::2] for name, v in received if name == "set-cookie")
        text = reply.decode(errors="replace")
        return {use("types:SimpleNamespace")}(
            status_code=status, headers=dict(received), text=text, json=lambda: {use("json:loads")}(text)
        )

{_send_wsgi(scope) if interface == "wsgi" else _send_asgi(scope)}'''
    return "Client"


def _send_wsgi(scope: Scope) -> str:
    use = scope.use
    return f"""    def send(self, method, url, headers, body):
        environ = {{
            f"HTTP_{{name}}".upper().replace("-", "_").replace("HTTP_CONTENT", "CONTENT"): value
            for name, value in headers.items()
        }}
        environ["PATH_INFO"] = {use("urllib.parse:unquote")}(url.path, "latin-1")
        environ.update(REQUEST_METHOD=method, SCRIPT_NAME="", QUERY_STRING=url.query)
        environ |= {{"wsgi.input": {use("io:BytesIO")}(body), "wsgi.url_scheme": url.scheme or "http"}}
        {use("wsgiref.util:setup_testing_defaults")}(environ)
        head, parts = [], []

        def start_response(status, headers, exc_info=None):
            head[:] = int(status[:3]), headers
            return parts.append

        result = self.app(environ, start_response)
        try:
            parts.extend(result)
        finally:
            getattr(result, "close", list)()
        return *head, b"".join(parts)"""


def _send_asgi(scope: Scope) -> str:
    use = scope.use
    return f"""    def send(self, method, url, headers, body):
        scope = {{"type": "http", "asgi": {{"version": "3.0"}}, "http_version": "1.1", "method": method}}
        scope |= {{"scheme": url.scheme or "http", "path": {use("urllib.parse:unquote")}(url.path), "root_path": ""}}
        scope |= {{"raw_path": url.path.encode(), "query_string": url.query.encode(), "client": ("127.0.0.1", 0)}}
        scope["headers"] = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
        incoming, outgoing = [{{"type": "http.request", "body": body}}], []

        async def receive():
            return incoming.pop() if incoming else await {use("asyncio:")}.Future()

        async def send(message):
            outgoing.append(message)

        {use("asyncio:")}.run(self.app(scope, receive, send))
        head = [(name.decode(), value.decode("latin-1")) for name, value in outgoing[0].get("headers", [])]
        return outgoing[0]["status"], head, b"".join(message.get("body", b"") for message in outgoing[1:])"""
