"""Where each server and framework hands over a request. The outermost of them opens it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.recorder.serving import asgi, frameworks, wsgi
from testcarve_runtime.recorder.serving.clients import Clients
from testcarve_runtime.recorder.serving.desk import Desk
from testcarve_runtime.recorder.serving.drivers import Drivers
from testcarve_runtime.recorder.serving.patching import Patcher, hide

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

Join = Callable[[Any], bool]

# The attribute in which a server keeps its application.
_HOLDERS = {
    "gunicorn.workers.base": ("Worker", "wsgi", wsgi.serve),
    "werkzeug.serving": ("BaseWSGIServer", "app", wsgi.serve),
    "waitress.server": ("BaseWSGIServer", "application", wsgi.serve),
    "hypercorn.app_wrappers": ("ASGIWrapper", "app", asgi.serve),
}


def joins(session: Session) -> dict[str, Join]:
    """By module. Each returns false until the module has what it needs."""
    return _Joiner(session).table()


class _Joiner:
    def __init__(self, session: Session) -> None:
        self._session, self._patcher = session, Patcher(session)
        self._django = frameworks.Django(self._patcher)
        self._inner: dict[str, Join] = Drivers(session, self._patcher).table() | Clients(session, self._patcher).table()
        self._desk = Desk(session, self._join_inner)
        self._frameworks: tuple[type, ...] = ()

    def table(self) -> dict[str, Join]:
        return {
            **{module: partial(self._holder, *row) for module, row in _HOLDERS.items()},
            "wsgiref.handlers": self._wsgiref,
            "uvicorn.protocols.http.h11_impl": self._uvicorn,
            "uvicorn.protocols.http.httptools_impl": self._uvicorn,
            "flask.app": self._flask,
            "starlette.applications": self._starlette,
            "django.core.handlers.wsgi": self._django_wsgi,
            "django.core.handlers.asgi": self._django_asgi,
        }

    def _join_inner(self) -> None:
        """Databases and clients are left alone until the program turns out to be a service."""
        self._session.awaited.update(self._inner)
        self._inner.clear()
        self._session.join_awaited()

    def _is_watched(self, app: Any) -> bool:
        """Whether its own class opens the request, so that the server need not."""
        return issubclass(type(app), self._frameworks)

    def _holder(self, cls: str, name: str, serve: Any, module: Any) -> bool:
        def wrap(app: Any) -> Any:
            return app if self._is_watched(app) else partial(serve, self._desk, app, app, "")

        return self._patcher.attribute(getattr(module, cls, None), name, wrap)

    def _wsgiref(self, module: Any) -> bool:
        def make(original: Any) -> Any:
            return lambda handler, app: original(handler, partial(wsgi.serve, self._desk, app, app, ""))

        return self._patcher.replace(getattr(module, "BaseHandler", None), "run", make)

    def _uvicorn(self, module: Any) -> bool:
        def make(original: Any) -> Any:
            def run_asgi(cycle: Any, app: Any) -> Any:
                own = app
                while type(own).__module__.startswith("uvicorn.") and "app" in vars(own):
                    own = own.app
                return original(cycle, app if self._is_watched(own) else partial(asgi.serve, self._desk, app, own, ""))

            return run_asgi

        return self._patcher.replace(getattr(module, "RequestResponseCycle", None), "run_asgi", make)

    def _wsgi_framework(self, cls: Any, framework: str, finish: Any = None) -> bool:
        desk, session = self._desk, self._session

        def make(original: Any) -> Any:
            def finishing(app: Any, environ: Any, start_response: Any) -> Any:
                try:
                    result = original(app, environ, start_response)
                except BaseException as error:
                    hide(error)
                    raise
                if (exchange := session.request.get()) is not None and exchange.is_kept:
                    session.safely(finish, exchange, result)
                return result

            def __call__(app: Any, environ: Any, start_response: Any) -> Any:
                call = MethodType(finishing if finish else original, app)
                try:
                    return wsgi.serve(desk, call, app, framework, environ, start_response)
                except BaseException as error:
                    hide(error)
                    raise

            return __call__

        return self._take_over(cls, make)

    def _asgi_framework(self, cls: Any, framework: str) -> bool:
        def make(original: Any) -> Any:
            async def __call__(app: Any, scope: Any, receive: Any, send: Any) -> Any:
                try:
                    return await asgi.serve(self._desk, MethodType(original, app), app, framework, scope, receive, send)
                except BaseException as error:
                    hide(error)
                    raise

            return __call__

        return self._take_over(cls, make)

    def _take_over(self, cls: Any, make: Callable[[Any], Any]) -> bool:
        self._frameworks += (cls,) if cls else ()
        return self._patcher.replace(cls, "__call__", make)

    def _flask(self, module: Any) -> bool:
        cls = getattr(module, "Flask", None)
        return frameworks.join_flask(self._patcher, cls) and self._wsgi_framework(cls, "flask")

    def _starlette(self, module: Any) -> bool:
        return self._asgi_framework(getattr(module, "Starlette", None), "starlette")

    def _django_wsgi(self, module: Any) -> bool:
        is_joined = self._wsgi_framework(
            getattr(module, "WSGIHandler", None), "django", frameworks.note_django_response
        )
        return is_joined and self._django.join(module.WSGIRequest)

    def _django_asgi(self, module: Any) -> bool:
        is_joined = self._asgi_framework(getattr(module, "ASGIHandler", None), "django")
        return is_joined and self._django.join(module.ASGIRequest)
