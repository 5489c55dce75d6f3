"""How much a test asks of its reader, roughly in lines."""

from testcarve.model.scenarios import Let, Scenario
from testcarve.model.values import StandIn, size, walk

_CHARACTERS_PER_LINE = 110


def cost(scenario: Scenario, inferred: bool) -> float:
    """`inferred` says that an object is built in a way that the run did not show."""
    checks = tuple(check for check in scenario.checks if not check.optional)
    statements = sum(not isinstance(step, Let) for step in scenario.steps) + len(checks)
    stand_ins = sum(isinstance(part, StandIn) for part in walk(scenario.steps))
    text = size((scenario.steps, checks)) / _CHARACTERS_PER_LINE
    return 0.7 * statements + text + stand_ins + len(scenario.types) + 2 * scenario.fresh_modules + inferred
