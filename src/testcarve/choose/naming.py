"""Names a test for its outcome, and for the branch that sets it apart from its siblings."""

import re
from collections.abc import Mapping, Sequence

from testcarve.choose.naming_requests import request_conditions
from testcarve.choose.wording import words
from testcarve.model.outcomes import Verified
from testcarve.model.scenarios import FILES, LOG, RESULT, STDERR, STDOUT, WARNING, Scenario
from testcarve.model.trace import Branch, Symbol
from testcarve.model.values import Items, Member, Table, Var, fingerprint, walk

_LONGEST = 76
_MOST_WORDS = 6
_COMPARISONS = [  # the words where it holds, and where it does not
    (r" instanceof ", " is ", " is not "),
    (r" is not None\b| !==? null\b", " given", " missing"),
    (r" is None\b| ===? null\b", " missing", " given"),
    (r" not in ", " not in ", " in "),
    (r" is not | !==? ", " is not ", " is "),
    (r" >= ", " at least ", " below "),
    (r" <= ", " at most ", " above "),
    (r" > ", " above ", " at most "),
    (r" < ", " below ", " at least "),
    (r" in ", " in ", " not in "),
    (r" is | ===? ", " is ", " is not "),
]
_SIGNALS = {STDOUT: "prints", STDERR: "prints", LOG: "logs", WARNING: "warns"}
_ROLE_WORDS = {"constructor": "init", "initializer": "init"}


def subject(symbol: Symbol) -> str:
    name = symbol.name.partition(":")[2].replace("<lambda>", "function")
    if symbol.role in _ROLE_WORDS:
        name = f"{name.rpartition('.')[0]} {_ROLE_WORDS[symbol.role]}"
    return words(f"set {name}" if symbol.role == "setter" else name) or "function"


def name_tests(tests: Mapping[Verified, Scenario], symbols: Mapping[str, Symbol]) -> dict[Verified, str]:
    names: dict[Verified, str] = {}
    for test, scenario in tests.items():
        siblings = [other for other, theirs in tests.items() if theirs.symbol == scenario.symbol and other is not test]
        name = f"{subject(symbols[scenario.symbol])}_{_outcome(scenario, bool(siblings))}".rstrip("_")
        conditions = _conditions(test, scenario.symbol, siblings, symbols) if siblings or scenario.act.raises else []
        by_argument = _arguments(scenario, [tests[sibling] for sibling in siblings])
        first = 1 if conditions and (scenario.act.raises or not by_argument) else 0
        conditions[first:first] = by_argument
        if scenario.service:
            handler = next((spot.rpartition("@")[0] for spot in test.declared if "::" in spot), "")
            twins = [other for other in siblings if tests[other].checks[0] == scenario.checks[0]]
            by_branch = _conditions(test, handler, twins, symbols) if twins else []
            conditions = request_conditions(scenario, [tests[twin] for twin in twins], by_branch)
        conditions = [text for text in conditions if not name.endswith(f"raises_{text.removeprefix('on_')}")]
        fitting = (f"{name}_{condition}" for condition in conditions if len(name) + len(condition) < _LONGEST)
        names[test] = next((whole for whole in fitting if whole not in names.values()), name)
    return names


def _outcome(scenario: Scenario, has_siblings: bool) -> str:
    if scenario.service:
        status = scenario.checks[0].expected
        return "" if status == 200 else "redirects" if status in (301, 302, 303) else f"returns_{status}"
    if scenario.act.raises:
        return f"raises_{words(re.split('[:.]', scenario.act.raises)[-1])}"
    for check in scenario.checks:
        expected, path = check.expected, check.subject.path
        if check.subject == Var(RESULT) and check.how == "equals":
            if expected is None or isinstance(expected, bool):
                return f"returns_{str(expected).lower()}"
            if expected in ("", Items("list"), Items("tuple"), Items("set"), Table()):
                return "returns_empty"
            if isinstance(expected, Member) and len(expected.names) == 1:
                return f"returns_{words(expected.names[0])}"
            is_word = isinstance(expected, str) and re.fullmatch(r"[a-z]{2,14}", expected)
            is_echo = any(part == expected for part in walk(scenario.steps) if isinstance(part, str))
            return f"returns_{expected}" if is_word and has_siblings and not is_echo else ""
        if check.subject.name == RESULT:
            return ""
        if check.subject.name in _SIGNALS:
            return _SIGNALS[check.subject.name]
        if check.subject.name == FILES:
            return "removes_file" if expected is None else "writes_file"
        if path and path[-1].how == "calls":
            return f"calls_{words(str(path[0].key or check.subject.name))}"
        field = next((access.key for access in path if access.how in ("field", "method")), check.subject.name)
        return f"updates_{words(str(field).rpartition(':')[2])}"
    return ""


def _arguments(scenario: Scenario, siblings: Sequence[Scenario]) -> list[str]:
    """Options that none of its siblings passes, or not with that value."""
    others = [pair for sibling in siblings for pair in sibling.act.named]
    found = []
    for name, value in scenario.act.named if siblings else ():
        is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w-]{0,15}", value)
        if is_word and fingerprint((name, value)) not in map(fingerprint, others):
            found.append(f"with_{words(name)}_{words(str(value))}")
        elif name not in dict(others):
            found.append(f"{'without' if value is False else 'with'}_{words(name)}")
    return found


def _conditions(test: Verified, own: str, siblings: Sequence[Verified], symbols: Mapping[str, Symbol]) -> list[str]:
    """Best first: taken by the fewest siblings, in the function itself, and saying what holds."""
    ranked = []
    taken = test.replay.reached_by_act
    for spot in taken:
        symbol, _, number = spot.rpartition("@")
        if not (number.isdigit() and symbol in symbols and int(number) < len(symbols[symbol].branches)):
            continue
        branch = symbols[symbol].branches[int(number)]
        sharing = sum(spot in sibling.replay.reached_by_act for sibling in siblings)
        is_both = f"{symbol}@{int(number) + (1 if branch.outcome == 'true' else -1)}" in taken
        if _is_readable(text := _in_words(branch)) and (sharing < len(siblings) or not siblings):
            order = -branch.line if test.replay.raised else branch.line
            is_negative = branch.outcome == "false" and not test.replay.raised
            ranked.append((sharing, symbol != own, is_both and is_negative, is_negative, order, text))
    return [row[-1] for row in sorted(ranked)]


def _is_readable(condition: str) -> bool:
    """Not a whole expression in words, and more than a one-letter variable."""
    parts = condition.split("_")[1:]
    return 0 < len(parts) <= _MOST_WORDS and len("".join(parts)) > 1


def _in_words(branch: Branch) -> str:
    condition, holds = branch.condition, branch.outcome != "false"
    if not condition or branch.outcome in ("entry", "loop", "exhausted", "evaluated"):
        return ""
    if branch.outcome in ("caught", "case"):
        return f"{'on' if branch.outcome == 'caught' else 'for'}_{words(condition) or 'anything_else'}"
    if chain := re.fullmatch(r"\S+ <=? (.+) <=? \S+", condition):
        return f"when_{words(chain[1])}_{'in' if holds else 'out_of'}_range"
    condition = re.sub(r"^(?:await )?(?:[\w#]+\.)*([a-z]+[A-Z]\w*)\([^()]*\)$", r"\1()", condition).replace(
        " % ", " mod "
    )
    condition = re.sub(r"^\w+\.\w+\.(\w+)\((\w+)\)$", r"\2 \1", condition)
    condition = re.sub(r"\b[A-Z][a-z]\w*\.(?=[A-Z_]+\b)", "", condition)  # the class of an enum's member
    condition = re.sub(r"isinstance\((.+?), (.+)\)$", r"\1 is \2", condition)
    for pattern, yes, no in _COMPARISONS:
        if re.search(pattern, condition):
            return f"when_{words(re.sub(pattern, yes if holds else no, condition, count=1))}"
    is_thing = re.fullmatch(r"[\w.]+", condition) and not re.search(r"(?:^|[._])(?:is|has|should|can)_?", condition)
    if is_thing:
        return f"{'with' if holds else 'without'}_{words(condition)}"
    return f"{'when' if holds else 'unless'}_{words(condition)}"
