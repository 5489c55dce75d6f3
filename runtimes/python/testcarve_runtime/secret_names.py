"""What a function's result, the answer to a prompt and a constant go by, which may show each to be a secret."""

from __future__ import annotations

from .secret_rules import PATTERNS


def snake_case(name: str) -> str:
    return PATTERNS["word_break"].sub("_", name).lower().rstrip("0123456789_").lstrip("_")


def name_of_result(function: str, is_property: bool) -> str | None:
    """`get_password` hands one over. `check_password` and `get_password_hash` do not, so theirs has no name."""
    name = snake_case(function)
    if PATTERNS["derived_result"].search(name):
        return None
    if verb := PATTERNS["fetching_verb"].match(name):
        return name[verb.end() :]
    return name if is_property or PATTERNS["noun"].match(name) else None


def names_in_prompt(prompt: str) -> list[str]:
    """One for each clause of its last line, as in `Enter the API key for example.com (hidden):`."""
    line = prompt.strip().rpartition("\n")[2].lower()
    if PATTERNS["other_question"].search(line):
        return []
    return [snake_case(clause) for clause in PATTERNS["clause_break"].split(line)]


def spells_name(value: str, name: str) -> bool:
    """As in `FIELD_PASSWORD = "password"` and `API_KEY_HEADER = "X-Api-Key"`."""
    words = {word for word in PATTERNS["word_break"].split(value) if word not in ("", "x", "X")}
    return bool(words) and value.isascii() and {word.lower() for word in words} <= set(snake_case(name).split("_"))
