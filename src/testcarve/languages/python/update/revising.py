"""Rewrites the expected parts of one test, from what two runs of it saw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import libcst as cst
from msgspec import UNSET

from testcarve.languages.python.concrete_syntax import rewrite
from testcarve.languages.python.render.checks import Checks, regular_expression
from testcarve.languages.python.render.expressions import Expressions, variable
from testcarve.languages.python.render.frameworks import FRAMEWORKS
from testcarve.languages.python.render.scope import Scope
from testcarve.languages.python.update.instrumenting import site_id
from testcarve.languages.python.update.sightings import Difference, Sighting
from testcarve.languages.python.update.sites import Site, code_of
from testcarve.model.scenarios import RESULT, Check
from testcarve.model.values import Access, Member, Named, Value, Var, fingerprint
from testcarve.verify.varying import escaped, pattern

VARIES = "its new value varies between runs"

_NO_SPELLING = "its new value cannot be written in a test: it holds a secret, a local path or an object with no literal"
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript)
_MARKS = dict.fromkeys(range(3))  # those around a variable

Swaps = Iterator[tuple[cst.CSTNode, cst.CSTNode]]


class LeftAloneError(Exception):
    """The message says why the test gets no new values."""


class Runs(NamedTuple):
    here: Mapping[str, Sighting]
    elsewhere: Mapping[str, Sighting]


class _Spelling(Checks):
    def expected(self, value: Value) -> str:
        """As it would stand to the right of `==`."""
        return self._write(value).translate(_MARKS)


def revised(test: cst.FunctionDef, name: str, sites: Sequence[Site], runs: Runs, scope: Scope) -> cst.FunctionDef:
    """`name` is the test's id. What the new values need is added to `scope`."""
    swaps: dict[cst.CSTNode, cst.CSTNode] = {}
    accidents: set[str] = set()  # variables that hold an exception which the project did not raise itself
    for number, site in enumerate(sites):
        reviser = _Reviser(site, scope)
        here, elsewhere = (run.get(site_id(name, number), Sighting()) for run in runs)
        is_changed = any(seen.value or seen.message for seen in (here, elsewhere))
        if site.how == "raises" and not (here.on_purpose and elsewhere.on_purpose):
            accidents.update(site.variables)
            is_accident = True
        else:
            is_accident = not accidents.isdisjoint(site.variables)
        if is_changed and is_accident:
            raise LeftAloneError("its exception changed, and the project does not raise it on purpose")
        if is_changed:
            swaps |= reviser.exception(here, elsewhere) if site.is_block else reviser.check(here, elsewhere)
        if (
            is_changed
            and here.value
            and site.actual
            and code_of(site.actual).endswith(".status_code")
            and site.how == "=="
        ):
            swaps |= _with_status(here.value.value, sites)
        rows = [[run.get(site_id(name, number, row), Sighting()) for run in runs] for row in range(len(site.rows))]
        swaps |= reviser.table(rows)
    return rewrite(test, lambda old, new: swaps.get(old, new)) if swaps else test


def _with_status(status: object, sites: Sequence[Site]) -> Swaps:
    """Django's searches of a response check its status too."""
    searches = [site.node.value for site in sites if site.how == "holds" and isinstance(site.node, cst.Expr)]
    if isinstance(status, int) and status >= 500:
        raise LeftAloneError(f"its status is now {status}, which no test should expect")
    for call in (call for call in searches if isinstance(call, cst.Call) and code_of(call.func).endswith("Contains")):
        new = cst.ensure_type(cst.parse_expression(f"f(status_code={status})"), cst.Call).args if status != 200 else ()
        text = call.args[1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
        yield call, call.with_changes(args=[call.args[0], text, *new])


class _Reviser:
    def __init__(self, site: Site, scope: Scope) -> None:
        self._site, self._expressions = site, Expressions(scope)
        self._framework = FRAMEWORKS[site.framework or scope.style.framework or "pytest"](scope)
        self._spelling = _Spelling(self._expressions, self._framework, {})

    def check(self, here: Sighting, elsewhere: Sighting) -> Swaps:
        site, (first, second) = self._site, _both(here.value, elsewhere.value)
        assert site.actual is not None
        pair: Sequence[Difference | None] = (first, second) if site.how == "==" else ()
        if site.how == "calls":  # the one expected call stands for a list of one
            pair = (*(first.parts or ()), *(second.parts or ()))
        if site.expected and len(pair) == 2 and (mended := self._by_parts(site.expected, *_both(*pair))):
            yield site.expected, mended
            return
        if site.how in ("true", "false") and isinstance(truth := _steady(first, second), bool):
            text = self._framework.compare(variable(RESULT), "true" if truth else "false")
        else:
            text = self._spelling.write(self._new_check(first, second))
        actual = code_of(site.actual)
        atom = actual if isinstance(site.actual, _ATOMS) or site.actual.lpar else f"({actual})"
        is_loose = isinstance(site.actual, cst.Comparison) and text.startswith(f"assert {variable(RESULT, True)}")
        for mark in (variable(RESULT), variable(RESULT, tight=True)):
            text = text.replace(f"{mark}.", f"{atom}.").replace(mark, atom if is_loose else actual)
        line = cst.parse_statement(text.translate(_MARKS))
        yield site.node, cst.ensure_type(line, cst.SimpleStatementLine).body[0]

    def _new_check(self, first: Difference, second: Difference) -> Check:
        how, one, other = self._site.how, first.value, second.value
        if how == "matches" and isinstance(one, str) and isinstance(other, str) and one != other:
            if (shape := pattern(one, other)) is None:
                raise LeftAloneError(VARIES)
            return Check(Var(RESULT), shape, "matches")
        path = {"isinstance": (Access("type"),), "calls": (Access("calls"),)}.get(how, ())
        return Check(Var(RESULT, path), _steady(first, second))

    def table(self, rows: Sequence[Sequence[Sighting]]) -> Swaps:
        site = self._site
        for cell, (here, elsewhere) in zip(site.cells, rows, strict=True):
            if here.value is None and elsewhere.value is None:
                continue
            first, second = _both(here.value, elsewhere.value)
            yield cell, self._expression(cell, first, second)
            is_unique = first.value is None or isinstance(first.value, bool | Named | Member)
            if site.how == "is" and not is_unique and isinstance(site.node, cst.Assert):
                target = cst.ensure_type(site.node.test, cst.Comparison).comparisons[0]
                yield target.operator, cst.Equal()

    def exception(self, here: Sighting, elsewhere: Sighting) -> Swaps:
        site = self._site
        if site.expected is not None and (here.value or elsewhere.value):
            yield site.expected, self._expression(site.expected, *_both(here.value, elsewhere.value))
        if site.pattern is not None and (here.message or elsewhere.message):
            if not isinstance(text := _steady(*_both(here.message, elsewhere.message)), str):
                raise LeftAloneError(_NO_SPELLING)
            yield site.pattern, cst.parse_expression(regular_expression(f"^{escaped(text)}$"))

    def _expression(self, old: cst.BaseExpression, first: Difference, second: Difference) -> cst.BaseExpression:
        return self._by_parts(old, first, second) or self._spelt(first, second)

    def _spelt(self, first: Difference, second: Difference) -> cst.BaseExpression:
        return cst.parse_expression(self._spelling.expected(_steady(first, second)))

    def _by_parts(self, old: cst.BaseExpression, first: Difference, second: Difference) -> cst.BaseExpression | None:
        """`old` with only its differing parts replaced. None if it is not written part by part."""
        if first.parts is None or second.parts is None or len(first.added) != len(second.added):
            return None
        match old:
            case cst.List() | cst.Tuple():
                field, add = "elements", None
            case cst.Dict():
                field, add = "elements", self._entry
            case cst.Call(func=cst.Name(value="call") | cst.Attribute(attr=cst.Name(value="call"))):
                field, add = "args", self._keyword
            case cst.Call() if old is self._site.expected and self._site.how == "calls":
                field, add = "args", self._keyword
            case _:
                return None
        parts = getattr(old, field)
        if not len(parts) == len(first.parts) == len(second.parts) or any(getattr(p, "star", "") for p in parts):
            return None
        return old.with_changes(**{field: self._parts(parts, first, second, add)})

    def _parts(
        self,
        parts: Sequence[cst.Element | cst.DictElement | cst.Arg],
        first: Difference,
        second: Difference,
        add: Callable[[Value, cst.BaseExpression], cst.CSTNode] | None,
    ) -> list[cst.CSTNode]:
        kept: list[cst.CSTNode] = []
        for part, one, other in zip(parts, first.parts or (), second.parts or (), strict=True):
            if one is None and other is None:
                kept.append(part)
            elif not (one and other and one.gone and other.gone):
                kept.append(part.with_changes(value=self._expression(part.value, *_both(one, other))))
        # The order of a table's keys may follow the hash seed.
        partners = {fingerprint(key): item for key, item in second.added}
        for key, item in first.added if add else ():
            assert add is not None
            kept.append(add(_steady(key, key), self._spelt(*_both(item, partners.get(fingerprint(key))))))
        if kept and len(kept) != len(parts) and (not parts or parts[-1].comma is cst.MaybeSentinel.DEFAULT):
            kept[-1] = kept[-1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
        return kept

    def _entry(self, key: Value, value: cst.BaseExpression) -> cst.CSTNode:
        return cst.DictElement(cst.parse_expression(self._expressions.write(key).translate(_MARKS)), value)

    def _keyword(self, key: Value, value: cst.BaseExpression) -> cst.CSTNode:
        call = cst.parse_expression(f"f({self._expressions.arguments((), [(str(key), None)])})")
        argument = cst.ensure_type(call, cst.Call).args[0]
        if argument.star:
            return argument.with_changes(value=cst.Dict([cst.DictElement(cst.SimpleString(repr(key)), value)]))
        return argument.with_changes(value=value)


def _both(first: Difference | None, second: Difference | None) -> tuple[Difference, Difference]:
    if first is None or second is None or first.gone or second.gone:
        raise LeftAloneError(VARIES)
    return first, second


def _steady(first: Difference, second: Difference) -> Value:
    if first.value is UNSET or second.value is UNSET:
        raise LeftAloneError(_NO_SPELLING)
    if fingerprint(first.value) != fingerprint(second.value):
        raise LeftAloneError(VARIES)
    return first.value
