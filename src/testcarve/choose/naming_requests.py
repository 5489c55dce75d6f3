"""What sets a request's test apart, in words: the complaint that it gets, who sends it, or the data that it meets."""

import html
from collections import Counter
from collections.abc import Iterator, Sequence

from testcarve.choose.wording import words
from testcarve.model.scenarios import RESULT, Ask, Check, Row, Scenario, SignIn
from testcarve.model.values import Access, Items, Table

_MOST_WORDS = 6
_COMPLAINTS = ("error", "detail", "message", "reason")
_NUMBERS = ("no", "one", "two", "three", "four", "five")


def request_conditions(scenario: Scenario, twins: Sequence[Scenario], by_branch: Sequence[str]) -> list[str]:
    """Best first. `twins` are the other tests of its route with the same status."""
    status = scenario.checks[0].expected
    is_refusal = status not in range(200, 400)
    complaints = [text for text in _complaints(scenario) if 0 < len(text.split("_")) <= _MOST_WORDS]
    if status == 401 and not twins:
        return []
    said = [
        f"says_{words(html.unescape(str(c.expected)))}" for c in scenario.checks if _is_sentence(c) and status == 200
    ]
    if not twins:
        return complaints if is_refusal else said * (scenario.act.member != "GET")
    own = [mark for mark in _marks(scenario) if not any(mark in _marks(twin) for twin in twins)]
    return [*(complaints if is_refusal else said), *(m for m in own if m.startswith("when")), *by_branch, *own]


def _is_sentence(check: Check) -> bool:
    text = check.expected if check.how == "contains" else None
    return isinstance(text, str) and text.endswith((".", "!")) and 1 < len(text.split()) <= _MOST_WORDS


def _complaints(scenario: Scenario) -> Iterator[str]:
    for check in (check for check in scenario.checks if check.subject.name == RESULT):
        expected = check.expected
        if Access("index", "loc") in check.subject.path and isinstance(expected, Items) and expected.items:
            yield f"for_{words(str(getattr(expected.items[0], 'items', ('',))[-1]))}"
        for key, value in expected.entries[:1] if isinstance(expected, Table) else ():
            if key in _COMPLAINTS and isinstance(value, str):
                yield words(html.unescape(value))
            elif isinstance(value, Items):  # the errors of one field
                yield f"for_{words(str(key))}"


def _marks(scenario: Scenario) -> list[str]:
    ask = scenario.act
    assert isinstance(ask, Ask)
    is_signed_in = any(isinstance(step, SignIn) and step.user for step in scenario.steps)
    marks = ["when_signed_in" if is_signed_in else "when_signed_out"]
    marks += [f"with_{words(name)}" for name, _ in ask.query]
    rows = Counter(step.name.rpartition("_")[0] for step in scenario.steps if isinstance(step, Row))
    for name, number in reversed(rows.items()):
        amount = _NUMBERS[number] if number < len(_NUMBERS) else "many"
        marks.append(f"with_{amount}_{name}{'s' if number > 1 and not name.endswith('s') else ''}")
    return marks + [f"with_{words(name)}_{words(value)}" for name, value in ask.query if isinstance(value, str)]
