"""The one place that every request passes: two gates, the scan for secrets, and the caps."""

import ipaddress
import json
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from testcarve.ai.instructions import instruction
from testcarve.ai.keys import find_key
from testcarve.ai.providers import provider
from testcarve.ai.providers._protocol import Answer, Question
from testcarve.ai.replies import read_items, schema_of
from testcarve.ai.scanning import Redactor, with_secrets_of, without_secrets, without_values
from testcarve.model.advice import Part, Task, Usage
from testcarve.model.errors import ModelError, UsageError
from testcarve.project.settings import Settings, user_settings_file

_CHARACTERS_A_TOKEN = 4
_MOST_CHARACTERS_A_TOKEN = 12
_ENDINGS = {
    "cut off": "the reply was cut off at {tokens:,} tokens; raise ai.max_tokens, or name a smaller TARGET",
    "refused": "the model refused to answer; try another TARGET, or another model",
    "broken off": "the reply broke off before its end; try again",
}


class PromptShown(Exception):
    """Ends a command that was only to show its prompt."""

    def __init__(self, system: str, user: str, schema: dict[str, Any]) -> None:
        super().__init__(system, user, schema)
        self.system, self.user, self.schema = system, user, schema
        self.text = f"# system\n\n{system}\n\n# user\n\n{user}\n\n# reply schema\n\n{json.dumps(schema)}"


@dataclass(frozen=True)
class Line:
    """To the user. The front end gives it."""

    hear: Callable[[str], None] = lambda text: None
    ask_editor: Callable[[dict[str, Any]], Any] | None = None
    key: str | None = field(default=None, repr=False)
    only_shows: bool = False


class Gateway:
    def __init__(self, settings: Settings, redactor: Redactor, line: Line, recorded: Callable[[], Collection[str]]):
        """It refuses at once what the settings forbid. `recorded` gives the texts of the runs, if need be."""
        self.usage, self.notices = Usage(), list[str]()
        self.has_sent_recorded_values = False
        self.allows_recorded_values = settings.ai.allow_execution_data
        self._settings, self._redactor, self._line, self._recorded = settings.ai, redactor, line, recorded
        self._url, self._model = "", ""
        self._key: str | None = None
        if not line.only_shows:
            self._connect(settings.privacy.local_only)

    def require_recorded_values(self, because: str) -> None:
        if not self.allows_recorded_values:
            raise UsageError(
                f"{because}, and recorded values are kept from models; to allow them, set ai.allow_execution_data = "
                f"true in {user_settings_file()}"
            )

    def ask(self, task: Task, parts: Sequence[Part]) -> tuple[list[Any], list[str]]:
        """The items of the reply, and what is wrong with those that are malformed."""
        system, name, item, _ = instruction(task)
        user, schema = self._prompt(parts), schema_of(name, item)
        if self._line.only_shows:
            raise PromptShown(system, user, schema)
        return read_items(self._send(system, user, schema), name, item)

    def unmasked(self, text: str, original: str) -> str:
        """A reply's text for a file, with that file's own secrets in the place of their stand-ins."""
        return with_secrets_of(original, text, self._redactor)

    def _connect(self, local_only: bool) -> None:
        settings, file = self._settings, user_settings_file()
        if settings.provider is None:
            raise UsageError(f"no model is chosen; set ai.provider and ai.model in {file}")
        about = provider(settings.provider).ABOUT
        url = settings.base_url or os.environ.get(about.url_variable or "") or about.url
        if about.has_address and not url:
            raise UsageError(f"{about.label} needs its address; set ai.base_url in {file}")
        self._url = url if url and about.has_address else ""
        if not (self._url and _is_loopback(self._url)) and local_only:
            raise UsageError(
                f"nothing was sent, as {self._url or about.label.lower()} may be beyond this machine; to allow that, "
                f"set privacy.local_only = false in {file}"
            )
        if (model := settings.model or about.model) is None:
            raise UsageError(f"{about.label} needs the name of a model; set ai.model in {file}")
        self._model, self._key = model, find_key(settings.provider, self._line.key)
        if self._key:
            self._redactor.text(self._key, "api_key")

    def _prompt(self, parts: Sequence[Part]) -> str:
        allowed = [part for part in parts if part.text.strip() and self._may_pass(part)]
        if not self.allows_recorded_values and any(part.kind == "output" for part in allowed):
            known, recorded = "\n".join(part.text for part in allowed if part.kind == "source"), self._recorded()
            allowed = [
                replace(part, text=without_values(part.text, recorded, known)) if part.kind == "output" else part
                for part in allowed
            ]
        titled = [f"## {part.title}\n\n{part.text.rstrip()}" for part in allowed]
        code = [text for part, text in zip(allowed, titled, strict=True) if part.kind != "output"]
        texts = without_secrets(titled, self._redactor, code)
        most = self._settings.max_prompt
        room = most - sum(len(text) + 2 for part, text in zip(allowed, texts, strict=True) if part.is_needed)
        if room < 0:
            raise UsageError(
                f"the prompt needs {most - room:,} characters, and ai.max_prompt is {most:,}; name a smaller "
                "TARGET, or raise that"
            )
        kept = []
        for part, text in zip(allowed, texts, strict=True):
            if part.is_needed or len(text) + 2 <= room:
                room -= 0 if part.is_needed else len(text) + 2
                self.has_sent_recorded_values |= part.kind == "recorded"
                kept.append(text)
        return "\n\n".join(kept).encode(errors="replace").decode()

    def _may_pass(self, part: Part) -> bool:
        if part.kind != "recorded" or self.allows_recorded_values:
            return True
        if part.is_needed:
            self.require_recorded_values(f"the prompt needs {part.title.lower()}")
        notice = f"left out of the prompt, as ai.allow_execution_data is off: {part.title.lower()}"
        self.notices += [] if notice in self.notices else [notice]
        return False

    def _send(self, system: str, user: str, schema: dict[str, Any]) -> str:
        settings, text, answer = self._settings, "", Answer("cut off")

        def hear(piece: str) -> None:
            nonlocal text
            text += piece
            self._line.hear(piece)
            if len(text) > _MOST_CHARACTERS_A_TOKEN * settings.max_tokens:  # the server ignores the cap
                raise ModelError(_ENDINGS["cut off"].format(tokens=settings.max_tokens))

        is_loopback, limits = bool(self._url) and _is_loopback(self._url), (settings.max_tokens, settings.timeout)
        question = Question(
            system, user, schema, self._model, *limits, self._url, is_loopback, hear, self._line.ask_editor, self._key
        )
        try:
            answer = provider(str(settings.provider)).ask(question)
        finally:
            self._line.hear("\n" if text else "")
            self._count(answer, len(system + user) if text else 0, len(text))
        if answer.ending != "done":
            raise ModelError(_ENDINGS[answer.ending].format(tokens=settings.max_tokens))
        return text

    def _count(self, answer: Answer, sent: int, heard: int) -> None:
        read, written = answer.tokens or (sent // _CHARACTERS_A_TOKEN, heard // _CHARACTERS_A_TOKEN)
        so_far, is_estimated = self.usage, answer.tokens is None and heard > 0
        self.usage = Usage(
            so_far.requests + 1,
            so_far.input_tokens + read,
            so_far.output_tokens + written,
            so_far.is_estimated or is_estimated,
        )


def _is_loopback(url: str) -> bool:
    """By its spelling alone: a name could resolve differently a moment later."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    # With a user, a backslash or a space in it, two parsers may find two hosts.
    if not host or parts.scheme not in ("http", "https") or "@" in parts.netloc or set(url) & set("\\ \t\r\n"):
        raise UsageError("ai.base_url is no plain address; write it as http://127.0.0.1:11434/v1, with no user or key")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
