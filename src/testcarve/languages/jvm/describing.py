"""Puts calls into words: their values for the preview, and the names of their tests."""

import json
import re

from testcarve.carve.building import short_name
from testcarve.choose.naming import subject
from testcarve.choose.wording import words
from testcarve.languages.jvm.render.style import Style
from testcarve.model.outcomes import Chosen
from testcarve.model.trace import Symbol
from testcarve.model.values import Error, Foreign, Instance, Items, Known, Member, Named, Number, Table, Value

# A test must not take the name of a method that it imports or inherits.
_TAKEN = re.compile(
    r"toString|hashCode|equals|clone|finalize|getClass|notify(All)?|wait"
    r"|mock|when|verify|times|any|eq|resource|setField|assert\w*"
)


def sketch(value: Value) -> str:
    match value:
        case None | bool() | int() | float() | str():
            return json.dumps(value, ensure_ascii=False)
        case Number(text) | Member(names=(text,)):
            return text
        case Named(name):
            return name.partition(":")[2]
        case Instance():
            fields = (f"{name.lstrip('#')}={sketch(it)}" for name, it in value.fields[:3])
            return f"{short_name(value.type)}({', '.join(fields)})"
        case Foreign():
            return f"<{short_name(value.type)}>"
        case Error(name, args) | Known(name, args) if name not in ("array", "frozen"):
            return f"{short_name(name)}({', '.join(sketch(each) for each in args if each is not None)})"
        case Known(args=(*_, inner)):
            return sketch(inner)
        case Items():
            return f"[{', '.join(map(sketch, value.items))}]"
        case Table(entries):
            return f"{{{', '.join(f'{sketch(key)}={sketch(item)}' for key, item in entries)}}}"
    return "…"


def name_of(test: Chosen, symbol: Symbol, test_class: str, style: Style, number: int) -> str:
    """Its class is left out where the test class names it. A `number` above 1 tells it from another."""
    owner, _, member = symbol.id.partition("::")[2].partition("#")[0].replace(".Companion", "").rpartition(".")
    rest = (
        test.name.removeprefix(subject(symbol))
        .replace("_raises_", "_throws_")
        .replace("_returns_none", "_returns_null")
    )
    if test.scenario.bug:
        rest = f"_throws_{words(test.scenario.bug.title.partition(' ')[0])}"
    is_named = re.fullmatch(rf"{re.escape(owner)}(Carved)?Tests?", test_class)
    own = words(f"{'' if is_named else owner.rpartition('.')[2]} {member}") or "function"
    first, rest = "known_bug_" * bool(test.scenario.bug) + own, rest + f"_{number}" * (number > 1)
    first = f"test_{first}" if (style.naming == "test" and not test.scenario.bug) or first[0].isdigit() else first
    if style.naming == "sentence":
        return ("known bug " * bool(test.scenario.bug) + _camel(own) + rest.replace("_", " ")).strip()
    name = f"{_camel(first)}_{_camel(rest)}".rstrip("_") if style.naming == "underscores" else _camel(first + rest)
    return f"{name}Works" if _TAKEN.fullmatch(name) else name


def _camel(text: str) -> str:
    return re.sub(r"_+(.)", lambda found: found[1].upper(), text.strip("_"))
