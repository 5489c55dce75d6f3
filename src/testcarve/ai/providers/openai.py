"""OpenAI."""

from testcarve.ai.providers._chat import chat
from testcarve.ai.providers._protocol import About, Answer, Question

ABOUT = About("OpenAI", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY")


def ask(question: Question) -> Answer:
    return chat(question, "OpenAI", base_url=question.url, api_key=question.key)
