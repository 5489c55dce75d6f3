"""Stands between an ASGI server and its application."""

from __future__ import annotations

from typing import Any

from testcarve_runtime.recorder.serving.desk import Desk
from testcarve_runtime.recorder.serving.exchange import Exchange, Headers
from testcarve_runtime.recorder.serving.patching import hide


async def serve(desk: Desk, call: Any, app: Any, framework: str, scope: Any, receive: Any, send: Any) -> Any:
    """`call` takes the last three. A request that is open already only learns its framework."""
    current = desk.session.request
    outer = current.get()
    try:
        # A server may start the next request from inside the last one, which has then responded.
        if type(scope) is not dict or scope.get("type") != "http" or (outer is not None and not outer.has_responded):
            if outer is not None and framework and not outer.framework:
                outer.app, outer.framework, outer.native = app, framework, scope
            return await call(scope, receive, send)
        exchange = Exchange(desk.session, "asgi", scope.get("method", "GET"), scope.get("path", ""), scope, _head)
        exchange.app, exchange.framework, exchange.native = app, framework, scope

        async def listen() -> Any:
            try:
                message = await receive()
            except BaseException as error:
                hide(error)
                raise
            if body := message.get("body"):
                exchange.add_body(body)
            return message

        def respond(message: Any) -> Any:
            kind = message.get("type")
            if kind == "http.response.start":
                exchange.status, exchange.reply_headers = int(message.get("status", 0)), message.get("headers", ())
            elif kind == "http.response.body":
                exchange.has_responded = not message.get("more_body")
                if exchange.is_kept:
                    exchange.add_reply(bytes(message.get("body", b"")))
                    exchange.has_whole_reply = exchange.has_responded
            return send(message)

        desk.open(exchange)
        token = current.set(exchange)
        try:
            return await call(scope, listen, respond)
        except Exception as error:
            exchange.error, exchange.status = error, exchange.status or 500
            raise
        finally:
            desk.close(exchange)
            if current.get() is exchange:  # a coroutine that is collected ends in another context
                current.reset(token)
    except BaseException as error:
        hide(error)
        raise


def _head(scope: dict[str, Any]) -> tuple[str, str, Headers]:
    headers = [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in scope.get("headers", ())]
    return scope.get("scheme", "http"), scope.get("query_string", b"").decode("latin-1"), headers
