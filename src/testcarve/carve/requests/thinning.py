"""Makes a request's scenario shorter: fewer headers, earlier requests, rows and columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from testcarve.carve.requests.credentials import OTHER_PASSWORD, hash_scheme
from testcarve.carve.shrinking import Keeps, minimise, uses
from testcarve.model.scenarios import Answered, Ask, Assign, Let, Row, Scenario, SignIn, Step, Variable
from testcarve.model.values import Known, Named, Temp, Value

_Part = tuple[int, str, str]  # the number of a step, one of its fields, and a name in that; or only the number

_TIMESTAMP = re.compile(r"\d{4}(?=-\d\d-\d\d)")
_CREDENTIAL = re.compile(r"auth|token|key|sess", re.IGNORECASE)
_MOST_TRIES = 200
_LONGEST_UNSEEN = 50
_OTHER_ID = 500


def drop_extras(scenario: Scenario, keeps: Keeps) -> Scenario:
    """Headers, cookies, what the session holds, settings, earlier requests, and answers that nothing looks at."""

    def parts() -> Iterator[_Part]:
        for at, step in enumerate(scenario.steps):
            is_setting = (
                isinstance(step, Assign) and isinstance(step.target, Named) and not isinstance(step.value, Temp)
            )
            is_command = isinstance(step, Answered) and not step.call.url
            if isinstance(step, Ask):
                own = ((at, field, name) for field in ("headers", "cookies") for name, _ in getattr(step, field))
                # A refusal has no id to pass on, and a request for a missing one may get its status all the same.
                is_read = step is not scenario.act and step.bind in uses(scenario.steps)
                yield from (part for part in own if not (is_read and _CREDENTIAL.search(part[2])))
                yield from [(at, "is_secure", "")] if step.is_secure else []
            elif isinstance(step, SignIn):
                yield from ((at, "session", name) for name, _ in step.session)
            if (
                (isinstance(step, Ask) and step is not scenario.act)
                or isinstance(step, Variable)
                or is_setting
                or is_command
            ):
                yield at, "", ""

    shorter = _drop(scenario, [[part] for part in parts()], keeps)
    return replace(shorter, steps=tuple(step for step in shorter.steps if step != SignIn(by_header=False)))


def drop_rows(scenario: Scenario, keeps: Keeps) -> Scenario:
    """A row stays for its own sake, or because one that stays refers to it. Signing in may go too."""
    steps = scenario.steps
    places = [at for at, step in enumerate(steps) if isinstance(step, Row | SignIn)]
    known: dict[frozenset[int], Scenario | None] = {frozenset(): scenario}

    def with_only(chosen: Sequence[int]) -> Scenario | None:
        needed, dropped = uses((scenario.checks, steps[-1])), []
        for at in range(len(steps) - 2, -1, -1):
            if at in places and at not in chosen and getattr(steps[at], "name", None) not in needed:
                dropped.append(at)
            else:
                needed |= uses(steps[at]).union(getattr(steps[at], "needs", ()))
        if (key := frozenset(dropped)) not in known:
            shorter = without(scenario, [(at, "", "") for at in dropped])
            known[key] = shorter if shorter is not None and keeps(shorter) else None
        return known[key]

    return with_only(minimise(places, lambda chosen: with_only(chosen) is not None, 0, _MOST_TRIES)) or scenario


def drop_columns(scenario: Scenario, keeps: Keeps) -> Scenario:
    """A column goes from all rows or none, so that a row which a query leaves out still shows why.

    Each row keeps its first text, which says what it is. A time or an id goes only if any other would do as well,
    since the one that takes its place is all too like it today.
    """
    rows = [(at, step) for at, step in enumerate(scenario.steps) if isinstance(step, Row) and step.how != "find"]
    needed = {name for _, row in rows for name in row.needs}
    parts = [(at, "values", name) for at, row in rows for name, _ in row.values if name != _label(row)]
    delicate = [part for part in parts if _other(scenario, part) != _value(scenario, part)]
    referred = {at for at, row in rows if row.name in needed}
    keys = {(at, "values", name) for at, row in rows if at in referred for name in _key(scenario, row)}
    movable = [part for part in delicate if not (part[0] in referred and isinstance(_value(scenario, part), int))]
    idle = _change(scenario, movable, lambda part: _other(scenario, part), keeps)[1]
    columns: dict[tuple[str, str], list[_Part]] = defaultdict(list)
    for part in (part for part in parts if part in idle or (part not in delicate and part not in keys)):
        columns[dict(rows)[part[0]].table, part[2]].append(part)
    scenario = _drop(scenario, list(columns.values()), keeps)

    rows = [(at, step) for at, step in enumerate(scenario.steps) if isinstance(step, Row)]
    bulky = [(at, "values", name) for at, row in rows for name, value in row.values if _is_bulky(value)]
    scenario, shortened = _change(scenario, bulky, lambda part: "unused", keeps)
    hashes = [part for part in bulky if part not in shortened and hash_scheme(_value(scenario, part))]

    def rehashed(part: _Part) -> Value:
        return Known("password_hash", (hash_scheme(_value(scenario, part)), OTHER_PASSWORD))

    scenario = _change(scenario, hashes, rehashed, keeps)[0]
    exact = [(at, "values", n) for at, row in rows for n, v in row.values if isinstance(v, Known) and v.args[6:]]
    return _change(scenario, exact, lambda part: _in_seconds(_value(scenario, part)), keeps)[0]


def without(scenario: Scenario, dropped: Sequence[_Part], with_dependants: bool = True) -> Scenario | None:
    """None if the request under test cannot do without them."""
    lost: set[str] = set()
    steps: list[Step] = []
    for at, step in enumerate(scenario.steps):
        needs = uses(step).union(getattr(step, "needs", ()) if with_dependants else ()) if lost else set()
        if (at, "", "") in dropped or lost & needs:
            if step is scenario.act:
                return None
            lost.add(getattr(step, "name", None) or getattr(step, "bind", None) or "")
            continue
        for field in {field for place, field, _ in dropped if place == at}:
            whole = getattr(step, field)
            rest = whole is not True and tuple(pair for pair in whole if (at, field, pair[0]) not in dropped)
            step = replace(step, **{field: rest})
        steps.append(step)
    used = uses(tuple(steps))
    steps = [step for step in steps if not isinstance(step, Let) or step.name in used]
    probes = tuple(probe for probe in scenario.probes if probe.name not in lost)
    return None if lost & uses(scenario.checks) else replace(scenario, steps=tuple(steps), probes=probes)


def _drop(scenario: Scenario, groups: Sequence[list[_Part]], keeps: Keeps) -> Scenario:
    def with_only(kept: Sequence[list[_Part]]) -> Scenario | None:
        return without(scenario, [part for group in groups if group not in kept for part in group])

    kept = minimise(groups, lambda kept: (shorter := with_only(kept)) is not None and keeps(shorter), 0, _MOST_TRIES)
    return with_only(kept) or scenario


def _change(
    scenario: Scenario, parts: Sequence[_Part], new: Callable[[_Part], Value], keeps: Keeps
) -> tuple[Scenario, list[_Part]]:
    """With new values for as many of the parts as can take one. Also says which."""

    def changed(left: Sequence[_Part]) -> Scenario:
        steps = list(scenario.steps)
        for at, _, name in (part for part in parts if part not in left):
            row = steps[at]
            assert isinstance(row, Row)
            steps[at] = replace(
                row, values=tuple((n, new((at, "values", n)) if n == name else v) for n, v in row.values)
            )
        return replace(scenario, steps=tuple(steps))

    left = minimise(parts, lambda left: keeps(changed(left)), 0)
    return changed(left), [part for part in parts if part not in left]


def _value(scenario: Scenario, part: _Part) -> Value:
    row = scenario.steps[part[0]]
    assert isinstance(row, Row)
    return dict(row.values)[part[2]]


def _key(scenario: Scenario, row: Row) -> Sequence[str]:
    model = scenario.service and scenario.service.model(row.table)
    return model.key if model else ()


def _other(scenario: Scenario, part: _Part) -> Value:
    """Another time or id. Anything else stays as it is."""
    value, row = _value(scenario, part), scenario.steps[part[0]]
    model = scenario.service and isinstance(row, Row) and scenario.service.model(row.table)
    if isinstance(value, int) and model and any(f.is_counted and f.name == part[2] for f in model.fields):
        return value + _OTHER_ID
    if isinstance(value, Known) and value.kind in ("date", "datetime"):
        return replace(value, args=(2001, 2, 3, *value.args[3:]))
    return _TIMESTAMP.sub("2004", value, 1) if isinstance(value, str) and _TIMESTAMP.match(value) else value


def _in_seconds(moment: Value) -> Value:
    return replace(moment, args=moment.args[:6]) if isinstance(moment, Known) else moment


def _is_bulky(value: Value) -> bool:
    return isinstance(value, str) and len(value) > _LONGEST_UNSEEN


def _label(row: Row) -> str | None:
    texts = ((name, value) for name, value in row.values if isinstance(value, str) and value)
    return next((name for name, text in texts if not _is_bulky(text) and not _TIMESTAMP.match(text)), None)
