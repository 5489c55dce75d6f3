"""Turns a recorded call into the step that makes it."""

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve.building import Arguments, Builder, UnbuildableError, short_name
from testcarve.carve.parts import is_token, public_parts
from testcarve.carve.timeline import direct_objects
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.scenarios import Invoke
from testcarve.model.trace import Call, Symbol
from testcarve.model.values import Bound, Build, Cut, Error, Foreign, Instance, Items, Named, Table, Value, Var

_HOW = {"getter": "get", "setter": "set", "enter": "enter", "exit": "exit"}
_SOME_ITEMS = 5


class Invoker:
    def __init__(self, evidence: Evidence, catalog: Catalog) -> None:
        self._symbols, self._catalog = evidence.symbols, catalog

    def subject(self, call: Call) -> Symbol:
        """The function that a test would name: for a decorator's wrapper, the one that it wraps."""
        return self._symbols[call.wraps or call.symbol]

    def obstacle(self, call: Call) -> str | None:
        """Why no test can make this call itself, whatever its values."""
        symbol = self.subject(call)
        module = symbol.name.partition(":")[0]
        if module in self._catalog.unloadable:
            return self._catalog.unloadable[module]
        if symbol.private:
            return "it is private"
        if symbol.role == "closure":
            kind = "anonymous" if symbol.member.startswith("<") else "local to another function"
            return None if call.closure else f"it is {kind}"
        if symbol.role == "function":
            return None if symbol.name in self._catalog.public else "it is private"
        return None if self._catalog.is_public(symbol.member) else "it is private"

    def made_by(self, call: Call) -> set[int]:
        """The objects that a test gets hold of by making this call."""
        if self.subject(call).role in ("constructor", "initializer") and isinstance(call.receiver, Instance | Foreign):
            return {call.receiver.id}
        if isinstance(call.result, Bound) and isinstance(call.result.receiver, Instance):
            return {call.result.receiver.id}
        results = public_parts(Items("list", call.yielded) if call.yielded else call.result, self._catalog)
        return {part.id for part, _ in results} - {part.id for part in direct_objects((call.receiver, call.args))}

    def thrown_into(self, call: Call) -> Error | None:
        """The error with which the block that it manages ended."""
        given = (value for _, value in call.args if isinstance(value, Error) and self.subject(call).role == "exit")
        return call.thrown or next(given, None)

    def as_seen_outside(self, call: Call) -> Call:
        """An `exit` that does not swallow its block's error ends in that error."""
        is_passed_on = self.subject(call).role == "exit" and call.raised is None and not call.result
        return replace(call, raised=self.thrown_into(call)) if is_passed_on else call

    def add(self, call: Call, builder: Builder) -> Invoke:
        builder.labels = {}
        step = replace(self._step(call, builder), signature=self.subject(call).signature)
        if thrown := self.thrown_into(call):
            step, call = replace(step, throws=builder.value(thrown)), self.as_seen_outside(call)
        if call.raised is not None:
            return replace(step, raises=builder.name(call.raised.type))
        builder.remember(call.receiver_after)
        symbol, receiver = self.subject(call), call.receiver
        if symbol.role in ("constructor", "initializer") and isinstance(receiver, Instance | Foreign):
            builder.bound[receiver.id] = variable = Var(builder.fresh_name(short_name(receiver.type)))
            return replace(step, bind=variable.name)
        result = Items("list", call.yielded) if "iterate" in step.drive else call.result
        if result is UNSET or result is None:
            return step
        if isinstance(result, Instance) and isinstance(receiver, Instance) and result.id == receiver.id:
            return replace(step, fluent=True)
        hint = short_name(result.type) if isinstance(result, Instance) else _result_name(result)
        is_needed = builder.bind_parts(result, variable := Var(builder.fresh_name(hint)))
        return replace(step, bind=variable.name, is_lookup=isinstance(result, Bound)) if is_needed else step

    def _step(self, call: Call, builder: Builder) -> Invoke:
        symbol, receiver = self.subject(call), call.receiver
        if symbol.role == "initializer" and isinstance(receiver, Instance):
            made = builder.construction(receiver)
            return Invoke("call", Named(made.type), args=made.args, named=made.named)
        given = _spread(call, self._symbols[call.symbol])
        if call.wraps and symbol.role != "function":
            if not given or given[0][0]:
                raise UnbuildableError("its decorator hides its receiver")
            receiver, given = given[0][2], given[1:]
        handed_out = builder.methods.get((receiver.id, symbol.member)) if isinstance(receiver, Instance) else None
        target = handed_out or self._target(call, symbol, receiver, builder)
        args, named = ((), ()) if symbol.role == "exit" else _arguments(given, builder)
        how = "call" if symbol.role in ("function", "closure", "constructor") else _HOW.get(symbol.role, "method")
        how = "call" if handed_out else how
        drive = self._symbols[call.symbol].drive if symbol.drive in ("plain", "await") else symbol.drive
        if drive == "plain" and symbol.drive == "await":
            drive = "await"
        limit = None
        if "iterate" in drive and (call.abandoned or call.lacks_outcome):
            is_counted = call.yielded and not any(isinstance(item, Cut) for item in call.yielded)
            limit = len(call.yielded) if is_counted else _SOME_ITEMS
        sent = tuple(builder.value(value) for value in call.sent)
        return Invoke(how, target, "" if how == "call" else symbol.member, args, named, None, drive, limit, sent)  # type: ignore[arg-type]

    def _target(self, call: Call, symbol: Symbol, receiver: object, builder: Builder) -> Value:
        if symbol.role == "function":
            return Named(builder.name(symbol.name))
        if symbol.role == "closure":
            if call.closure not in builder.bound:
                raise UnbuildableError("it is a closure whose making was not recorded")
            return builder.bound[call.closure]
        if symbol.role == "constructor" and isinstance(receiver, Foreign) and builder.own_subclass(receiver):
            return builder.subclass(receiver)
        if symbol.role == "constructor" and hasattr(receiver, "type"):
            return Named(builder.name(receiver.type))
        if receiver is UNSET:
            raise UnbuildableError("its receiver was not recorded")
        built = builder.argument(receiver, short_name(getattr(receiver, "type", "value")))  # type: ignore[arg-type]
        assert not isinstance(built, Build)
        return built


def _result_name(result: Value) -> str:
    if isinstance(result, Bound):
        return result.member
    if is_token(result):
        return "token"
    if isinstance(result, Items) and result.items and isinstance(result.items[0], Instance):
        return f"{short_name(result.items[0].type)}s"
    return (
        short_name(getattr(result, "symbol", "").rpartition("::")[2]).strip("<>").replace("lambda", "function")
        or "parts"
    )


def _spread(call: Call, symbol: Symbol) -> list[tuple[str, str, Value]]:
    """Each argument as (keyword or "", a name for it, value). Optional ones go by keyword wherever they can."""
    given, spread = dict(call.args), []
    rest = next((given.get(p.name) for p in symbol.parameters if p.kind == "rest"), None)
    needs_order = isinstance(rest, Items) and bool(rest.items)
    for parameter in symbol.parameters:
        name, value = parameter.name, given.get(parameter.name)
        if name not in given:
            if not parameter.optional or (needs_order and parameter.kind in ("positional", "either")):
                raise UnbuildableError(f"its argument {name} was not recorded")
        elif parameter.kind == "rest" and isinstance(value, Items):
            spread += [("", name.removesuffix("s"), item) for item in value.items]
        elif parameter.kind == "rest_named" and isinstance(value, Table):
            spread += [(key, key, item) for key, item in value.entries if isinstance(key, str)]
        elif parameter.kind in ("rest", "rest_named"):
            raise UnbuildableError(f"its argument {name} was too big to record")
        else:
            is_obvious = parameter is symbol.parameters[0] and not isinstance(value, bool | None)
            by_name = parameter.kind == "named" or (
                parameter.kind == "either" and parameter.optional and not (needs_order or is_obvious)
            )
            spread.append((name if by_name else "", name, value))
    return spread


def _arguments(given: list[tuple[str, str, Value]], builder: Builder) -> Arguments:
    built = [(keyword, builder.argument(value, hint)) for keyword, hint, value in given]
    return tuple(value for keyword, value in built if not keyword), tuple(pair for pair in built if pair[0])
