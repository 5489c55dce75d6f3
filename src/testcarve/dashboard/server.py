"""Serves the page and its requests on loopback, to whoever holds the token and is no other site."""

import errno
import re
import secrets
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs

import msgspec

from testcarve.dashboard.api import Api
from testcarve.dashboard.page import served_page
from testcarve.dashboard.runs import Runner
from testcarve.model.errors import TestcarveError, UsageError

# Any port, so that a forwarded one works. A site that points its own name at this machine still has the wrong name.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_LONGEST_BODY = 16_384
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_REFUSAL = "refused; open the address that `testcarve dashboard` printed, with its token"


class Dashboard(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would let two servers share a port

    def __init__(self, root: Path, port: int) -> None:
        if not 0 <= port <= 65_535:
            raise UsageError(f"--port {port} is no port; give one from 1 to 65535, or leave it out")
        self._runner = Runner(root)
        self.api = Api(root, self._runner)
        self.page = served_page()
        self.token = secrets.token_urlsafe(24)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise UsageError(f"cannot listen on port {port} ({cause}); give another --port, or leave it out") from error
        self.port: int = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/?token={self.token}"

    def server_close(self) -> None:
        super().server_close()
        self._runner.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tab that was closed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    timeout = 30

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if not self._is_trusted(parse_qs(query).get("token", [""])[0]):
            self._send(HTTPStatus.FORBIDDEN, "text/plain", _REFUSAL.encode())
        elif path != "/":
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"the page is at /")
        else:
            self._send(HTTPStatus.OK, "text/html", self.server.page.html.encode(), self.server.page.policy)

    def do_POST(self) -> None:
        is_own = self.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not (is_own and self._is_trusted(self.headers.get("Authorization", "").removeprefix("Bearer "))):
            self._send_json(HTTPStatus.FORBIDDEN, {"error": _REFUSAL})
            return
        try:
            answer = self.server.api.answer(self.path.removeprefix("/api/"), self._parameters())
        except TestcarveError as error:
            status = HTTPStatus.BAD_REQUEST if isinstance(error, UsageError) else HTTPStatus.INTERNAL_SERVER_ERROR
            self._send_json(status, {"error": str(error)})
        else:
            self._send_json(HTTPStatus.OK, answer)

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line holds the token."""

    def _is_trusted(self, token: str) -> bool:
        host = self.headers.get("Host", "")
        return (
            _LOOPBACK.fullmatch(host) is not None
            and self.headers.get("Origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        )

    def _parameters(self) -> dict[str, str]:
        try:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 <= length <= _LONGEST_BODY:
                raise ValueError(f"it has {length} bytes")
            return msgspec.json.decode(self.rfile.read(length) or b"{}", type=dict[str, str])
        except (ValueError, msgspec.DecodeError) as error:
            raise UsageError(f"cannot read the request ({error}); send a small JSON object of strings") from error

    def _send_json(self, status: HTTPStatus, answer: object) -> None:
        self._send(status, "application/json", msgspec.json.encode(answer))

    def _send(self, status: HTTPStatus, kind: str, body: bytes, policy: str = "default-src 'none'") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", f"{policy}; frame-ancestors 'none'")
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
