"""What the two official SDKs have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

from testcarve.ai.providers._protocol import Question
from testcarve.model.errors import ModelError, UsageError

T = TypeVar("T")

_RETRIES = 2
_LONGEST_QUOTE = 300
_ADVICE = {
    401: "refused the key; give the right one, as with `testcarve ai key`",
    403: "does not allow this key to do that; check the key and the model",
    404: "has no such model or address; check ai.model and ai.base_url",
    413: "finds the prompt too large; lower ai.max_prompt",
    429: "is limiting the rate or the budget; wait, and try again",
}


def load(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise UsageError(
            f"this needs the package {name}; in testcarve's folder, run `pipx install --force '.[ai]'`"
        ) from error


def client_options(sdk: Any, question: Question) -> dict[str, Any]:
    """A redirect, or a proxy in front of a loopback address, would take the prompt past the gate."""
    http = sdk.DefaultHttpxClient(follow_redirects=False, trust_env=not question.is_loopback)
    return {"http_client": http, "timeout": question.timeout, "max_retries": _RETRIES}


def with_what_is_accepted(sdk: Any, send: Callable[..., T], options: dict[str, Any], fallbacks: dict[str, Any]) -> T:
    """`fallbacks` has, for each option that a server may refuse, its words for that and the options to use instead."""
    try:
        return send(**options)
    except (sdk.BadRequestError, sdk.UnprocessableEntityError) as error:
        said = str(error).lower()
        refused = next(
            (n for n, (words, _) in fallbacks.items() if n in options and any(w in said for w in words)), None
        )
        if refused is None:
            raise
    others = {name: value for name, value in options.items() if name != refused} | fallbacks[refused][1]
    return with_what_is_accepted(sdk, send, others, fallbacks)


@contextmanager
def explained(sdk: Any, question: Question) -> Iterator[None]:
    http, place = load("httpx2"), question.url
    try:
        yield
    except (sdk.APITimeoutError, http.TimeoutException):
        raise ModelError(f"{place} was silent for {question.timeout:g} s; try again, or raise ai.timeout") from None
    except sdk.APIConnectionError:
        raise ModelError(f"cannot reach {place}; check that it is running, and ai.base_url") from None
    except sdk.APIStatusError as error:
        is_redirect = 300 <= error.status_code < 400
        advice = "redirects; put the new address in ai.base_url" if is_redirect else "gave an error"
        advice = _ADVICE.get(error.status_code, advice)
        raise ModelError(f"{place} {advice} (status {error.status_code}: {_quote(error, question)})") from None
    except (sdk.APIError, http.HTTPError, ValueError) as error:
        raise ModelError(f"the answer of {place} broke off ({_quote(error, question)}); try again") from None


def _quote(error: Exception, question: Question) -> str:
    """A server may repeat the key."""
    body = getattr(error, "body", None)
    inner = body.get("error", body) if isinstance(body, dict) else None
    text = str(inner.get("message", inner) if isinstance(inner, dict) else inner or error)
    return " ".join((text.replace(question.key, "…") if question.key else text).split())[:_LONGEST_QUOTE]
