"""OpenAI's Chat Completions, which several providers speak."""

from typing import Any

from testcarve.ai.providers._protocol import Answer, Question
from testcarve.ai.providers._sdks import client_options, explained, load, with_what_is_accepted

_ENDINGS: dict[str | None, Any] = {None: "broken off", "length": "cut off", "content_filter": "refused"}


def chat(
    question: Question, client: str, limit: str = "max_completion_tokens", more: Any = None, **given: Any
) -> Answer:
    """`client` names the SDK's class, and `given` are for that. `limit` is what the server calls the cap on tokens."""
    sdk = load("openai")
    shape = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": question.schema}}
    options = {
        "model": question.model,
        "messages": [{"role": "system", "content": question.system}, {"role": "user", "content": question.user}],
        "stream": True,
        "stream_options": {"include_usage": True},
        "response_format": shape,
        limit: question.max_tokens,
        **(more or {}),
    }
    fallbacks = {
        "response_format": (("response_format", "response format", "json_schema"), {}),
        "stream_options": (("stream_options",), {}),
        "temperature": (("temperature",), {}),
        "max_completion_tokens": (("max_completion_tokens",), {"max_tokens": question.max_tokens}),
    }
    reason, tokens, is_refused = None, None, False
    with (
        explained(sdk, question),
        getattr(sdk, client)(**given, **client_options(sdk, question)) as connected,
        with_what_is_accepted(sdk, connected.chat.completions.create, options, fallbacks) as stream,
    ):
        for chunk in stream:
            tokens = (chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0) if chunk.usage else tokens
            for choice in (chunk.choices or ())[:1]:  # Azure's first chunk has none, and its last may have no delta
                reason = choice.finish_reason or reason
                if choice.delta is not None:
                    is_refused |= bool(choice.delta.refusal)
                    question.hear(choice.delta.content or choice.delta.refusal or "")
    return Answer("refused" if is_refused else _ENDINGS.get(reason, "done"), tokens)
