"""The value of a hash is an accident of the platform. What a test can ask is that two like objects share it."""

from typing import Any

from msgspec.structs import replace

from testcarve.carve.shrinking import binds
from testcarve.model.scenarios import RESULT, Assign, Check, Invoke, Let, Scenario
from testcarve.model.values import Known, Var, rewrite


def against_a_twin(scenario: Scenario) -> Scenario:
    """The call under test must be one that hashes its receiver."""
    building = tuple(step for step in scenario.steps[:-1] if isinstance(step, Let | Invoke | Assign))
    names = {name: f"equal_{name}" for step in building if (name := binds(step))}

    def renamed(part: Any) -> Any:
        if isinstance(part, Var | Let):
            return replace(part, name=names.get(part.name, part.name))
        return replace(part, bind=names[part.bind]) if isinstance(part, Invoke) and part.bind else part

    twin, target = rewrite((building, scenario.act.target), renamed)
    check = Check(Var(RESULT), Known("hash", (target,)))
    return replace(scenario, steps=(*scenario.steps[:-1], *twin, scenario.act), checks=(check,))
