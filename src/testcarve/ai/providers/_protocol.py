"""What a provider gives the gateway."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol


class About(NamedTuple):
    label: str
    url: str | None = None  # its usual address
    url_variable: str | None = None
    key_variable: str | None = None
    needs_key: bool = True
    model: str | None = None  # where one can be recommended
    has_address: bool = True  # without one, it cannot be shown to be on this machine


@dataclass(frozen=True)
class Question:
    system: str
    user: str
    schema: dict[str, Any]
    model: str
    max_tokens: int
    timeout: float
    url: str
    is_loopback: bool
    hear: Callable[[str], None]  # each piece of the answer, as it comes
    ask_editor: Callable[[dict[str, Any]], Any] | None
    key: str | None = field(default=None, repr=False)


class Answer(NamedTuple):
    ending: Literal["done", "cut off", "refused", "broken off"]
    tokens: tuple[int, int] | None = None  # in and out


class Provider(Protocol):
    ABOUT: About

    def ask(self, question: Question) -> Answer:
        """Raises `ModelError` if there is no answer."""
