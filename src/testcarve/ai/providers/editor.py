"""The editor's own model, such as Copilot's. The editor shows the answer as it comes."""

from testcarve.ai.providers._protocol import About, Answer, Question
from testcarve.model.errors import ModelError, UsageError

ABOUT = About("The editor's model", needs_key=False, model="", has_address=False)


def ask(question: Question) -> Answer:
    if question.ask_editor is None:
        raise UsageError('the provider "editor" works only in VS Code; set ai.provider to another for a terminal')
    asked = {"system": question.system, "user": question.user, "model": question.model}
    answer = question.ask_editor(asked | {"maxTokens": question.max_tokens, "timeout": question.timeout})
    if "error" in answer:
        raise ModelError(f"the editor's model gave no answer: {answer['error']}")
    question.hear(answer["text"])
    return Answer(answer["ending"])
