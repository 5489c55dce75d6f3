"""Any server that speaks OpenAI's protocol. By default, Ollama."""

from testcarve.ai.providers._chat import chat
from testcarve.ai.providers._protocol import About, Answer, Question
from testcarve.ai.providers._sdks import load

ABOUT = About("An OpenAI-compatible server", "http://127.0.0.1:11434/v1", None, "TESTCARVE_AI_KEY", needs_key=False)

_TEMPERATURE = 0.2  # at the protocol's default of 1, a small model seldom writes code that parses


def ask(question: Question) -> Answer:
    """The SDK would otherwise send what the environment has for OpenAI itself."""
    unsent = ["OpenAI-Organization", "OpenAI-Project", *([] if question.key else ["Authorization"])]
    more = {"extra_headers": dict.fromkeys(unsent, load("openai").omit), "temperature": _TEMPERATURE}
    return chat(question, "OpenAI", "max_tokens", more, base_url=question.url, api_key=question.key or "none")
