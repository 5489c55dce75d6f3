"""What only a framework knows of a request: its route, its handler, who is signed in, and their session."""

from __future__ import annotations

import os
import sys
from copy import copy
from functools import partial
from typing import Any

from testcarve_runtime.kinds import module_of
from testcarve_runtime.recorder.serving.exchange import Exchange, handler_name
from testcarve_runtime.recorder.serving.patching import Patcher, hide
from testcarve_runtime.snapshot import Snapshot

_SIGNED_IN = "_auth_user_id"


def _copied(session: Any) -> dict[str, Any]:
    return {key: copy(value) if type(value) in (list, dict) else value for key, value in dict.items(session)}


def _note_session(exchange: Exchange, _: Any, session: Any) -> None:
    if exchange.stored_session is None and issubclass(type(session), dict):
        exchange.stored_session = _copied(session)


class Django:
    def __init__(self, patcher: Patcher) -> None:
        self._patcher = patcher
        self._has_sessions = False

    def join(self, request_class: Any) -> bool:
        return self._patcher.after(request_class, "__init__", self._note_request)

    def _note_request(self, exchange: Exchange, request: Any, _: None) -> None:
        if exchange.describe is None:
            exchange.native, exchange.describe = request, _describe_django
        if not self._has_sessions:
            self._has_sessions = True
            store = getattr(sys.modules.get(_django_settings().SESSION_ENGINE), "SessionStore", None)
            self._patcher.after(store, "load", _note_session)
            self._patcher.replace(store, "aload", partial(_loading_later, exchange.session))


def _loading_later(session: Any, original: Any) -> Any:
    async def aload(store: Any) -> Any:
        try:
            loaded = await original(store)
        except BaseException as error:
            hide(error)
            raise
        if (exchange := session.request.get()) is not None:
            session.safely(_note_session, exchange, store, loaded)
        return loaded

    return aload


def note_django_response(exchange: Exchange, response: Any) -> None:
    parts = getattr(response, "__dict__", {}).get("_container")
    if type(parts) is list:
        exchange.add_reply(b"".join(parts))
        exchange.has_whole_reply = True


def _django_settings() -> Any:
    return sys.modules["django.conf"].settings


def _describe_django(exchange: Exchange, snapshot: Snapshot) -> dict[str, Any]:
    request, settings = vars(exchange.native), _django_settings()
    module = settings.SETTINGS_MODULE or ""
    from_outside = {value for value in os.environ.values() if len(value) > 3}
    own = vars(sys.modules.get(module, sys)).items()
    chosen = [(name, value) for name, value in own if name.isupper() and type(value) is str and value in from_outside]
    facts: dict[str, Any] = {"service": {"settings": module, "options": snapshot.pairs(chosen)}}
    if match := request.get("resolver_match"):
        facts.update(route=f"/{match.route}", handler=handler_name(match.func))
        view = getattr(match.func, "cls", None)
        facts["is_api"] = any(base.__module__ == "rest_framework.views" for base in getattr(view, "__mro__", ()))
    session = dict(exchange.stored_session or {})
    user = session.get(_SIGNED_IN)
    # REST framework puts the user that it has found in the place of Django's lazy one, and so does signing in.
    found = getattr(request.get("user"), "__dict__", {}) if hasattr(type(request.get("user")), "_meta") else {}
    has_signed_in = _SIGNED_IN in getattr(request.get("session"), "__dict__", {}).get("_session_cache", ())
    if user is None and found and not has_signed_in:
        user, facts["by_header"] = found.get(type(request["user"])._meta.pk.attname), True
    if user is not None:
        facts["user"] = str(user)
    kept = {key: value for key, value in session.items() if not key.startswith(("_auth_user", "_csrftoken"))}
    return facts | {"session": snapshot.pairs(kept.items())}


def join_flask(patcher: Patcher, app_class: Any) -> bool:
    sessions = sys.modules.get("flask.sessions")
    if not patcher.after(app_class, "process_response", _note_flask_response):
        return False
    patcher.after(getattr(sessions, "SecureCookieSessionInterface", None), "open_session", _note_session)
    return True


def _note_flask_response(exchange: Exchange, app: Any, response: Any) -> None:
    if app is exchange.app:
        exchange.native, exchange.describe = sys.modules["flask.globals"].request._get_current_object(), _describe_flask
        if exchange.is_kept and type(parts := vars(response).get("response")) is list:
            exchange.add_reply(b"".join(part if type(part) is bytes else part.encode() for part in parts))
            exchange.has_whole_reply = True


def _is_path(value: object) -> bool:
    return (
        os.path.isabs(value) and len(value) > 1 if type(value) is str else module_of(type(value)).startswith("pathlib")
    )


def _describe_flask(exchange: Exchange, snapshot: Snapshot) -> dict[str, Any]:
    facts: dict[str, Any] = {"session": snapshot.pairs((exchange.stored_session or {}).items())}
    config = dict.items(exchange.app.config)
    paths = [pair for pair in config if _is_path(pair[1])]
    facts["service"] = {"options": snapshot.pairs(paths)}
    if rule := vars(exchange.native).get("url_rule"):
        facts.update(route=rule.rule, handler=handler_name(exchange.app.view_functions.get(rule.endpoint)))
    return facts
