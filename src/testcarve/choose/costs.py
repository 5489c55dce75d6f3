"""How much a test asks of its reader, roughly in lines."""

from testcarve.model.scenarios import RESULT, Let, Scenario
from testcarve.model.values import StandIn, Var, size, walk

_CHARACTERS_PER_LINE = 110


def cost(scenario: Scenario, inferred: bool) -> float:
    """`inferred` says that an object is built in a way that the run did not show."""
    checks = tuple(check for check in scenario.checks if not check.optional)
    statements = sum(not isinstance(step, Let) for step in scenario.steps) + len(checks)
    stand_ins = sum(isinstance(part, StandIn) for part in walk(scenario.steps))
    text = size((scenario.steps, checks)) / _CHARACTERS_PER_LINE
    return (
        0.7 * statements
        + text
        + stand_ins
        + len(scenario.types)
        + 2 * scenario.fresh_modules
        + inferred
        + 4 * says_little(scenario)
    )


def says_little(scenario: Scenario) -> bool:
    """It shows only that the call returns nothing."""
    vital = [check for check in scenario.checks if not check.optional]
    return not scenario.act.raises and all(c.subject == Var(RESULT) and c.expected is None for c in vital)
