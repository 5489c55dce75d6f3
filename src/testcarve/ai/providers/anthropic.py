"""Anthropic's Messages."""

from typing import Any

from testcarve.ai.providers._protocol import About, Answer, Question
from testcarve.ai.providers._sdks import client_options, explained, load, with_what_is_accepted

ABOUT = About("Anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")

_FALLBACKS: dict[str, Any] = {"output_config": (("output_config", "output format", "structured output"), {})}
_ENDINGS: dict[str | None, Any] = {
    None: "broken off",
    "max_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
    "refusal": "refused",
}


def ask(question: Question) -> Answer:
    sdk = load("anthropic")
    options = {
        "model": question.model,
        "system": question.system,
        "messages": [{"role": "user", "content": question.user}],
        "max_tokens": question.max_tokens,
        "stream": True,
        "output_config": {"format": {"type": "json_schema", "schema": question.schema}},
    }
    reason, read, written = None, 0, 0
    with (
        explained(sdk, question),
        sdk.Anthropic(base_url=question.url, api_key=question.key, **client_options(sdk, question)) as client,
        with_what_is_accepted(sdk, client.messages.create, options, _FALLBACKS) as stream,
    ):
        for event in stream:
            if event.type == "message_start":
                read = event.message.usage.input_tokens
            elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                question.hear(event.delta.text)
            elif event.type == "message_delta":
                reason, written = event.delta.stop_reason, event.usage.output_tokens
                read = event.usage.input_tokens or read
    return Answer(_ENDINGS.get(reason, "done"), (read, written))
