"""Parses the condition of `--when` into what the agent's `Condition` evaluates. It runs no code of the program's."""

import json
import re
from typing import Any

from tree_sitter import Node

from testcarve.languages.jvm.syntax import inside, parse, text_of
from testcarve.model.errors import UsageError

_SWAPPED = {">": ("<", True, False), "<=": ("<", True, True), ">=": ("<", False, True), "!=": ("==", False, True)}
_METHODS = {"equals": "==", "length": "size"} | {
    name: name for name in ("size", "contains", "startsWith", "endsWith", "compareTo")
}
_OPERATORS = ("&&", "||", "==", "<", "+", "-", "*", "%")
_WORDS = {"true": True, "false": False, "null": None}


def parsed_condition(text: str) -> str:
    """As JSON. For Kotlin too, it is written as in Java."""
    source = f"class A {{ boolean a = {text}\n; }}".encode()
    root = parse("A.java", source)
    values = [node.child_by_field_name("value") for node in inside(root) if node.type == "variable_declarator"]
    if root.has_error or len(values) != 1 or values[0] is None:
        raise UsageError("--when is no Java expression; write one such as 'amount > 100'")
    names = sorted({text_of(node, source) for node in inside(values[0]) if node.type == "identifier"})
    return json.dumps({"tree": _tree(values[0], source), "names": names}, separators=(",", ":"))


def _tree(node: Node, source: bytes) -> list[Any]:
    def part(name: str) -> Any:
        found = node.child_by_field_name(name)
        return found and (text_of(found, source) if name in ("operator", "field", "name") else _tree(found, source))

    text = text_of(node, source)
    if text in _WORDS:
        return ["literal", _WORDS[text]]
    if number := re.fullmatch(r"(-?\d[\d_]*(\.\d+)?)[lLfFdD]?", text):
        return ["literal", float(number[1]) if number[2] else int(number[1])]
    match node.type:
        case "string_literal" | "character_literal" if "\\" not in text:
            return ["literal", text[1:-1]]
        case "identifier" | "this":
            return ["name", text]
        case "parenthesized_expression":
            return _tree(node.named_children[0], source)
        case "unary_expression" if part("operator") == "!":
            return ["!", part("operand")]
        case "field_access" if re.fullmatch(r"([A-Z]\w*\.)+[A-Z][A-Z\d_]*", text):  # an enum equals its name
            return ["literal", part("field")]
        case "field_access":
            return (
                ["size", part("object")]
                if part("field") in ("length", "size")
                else ["field", part("object"), part("field")]
            )
        case "binary_expression" if part("operator") in (*_OPERATORS, *_SWAPPED):
            operator, is_swapped, is_negated = _SWAPPED.get(part("operator"), (part("operator"), False, False))
            tree = [operator, *[part("left"), part("right")][:: -1 if is_swapped else 1]]
            return ["!", tree] if is_negated else tree
        case "method_invocation":
            name, owner = part("name"), part("object") or ["name", "this"]
            args = [_tree(each, source) for each in node.named_children[-1].named_children]
            if name in _METHODS and len(args) == (_METHODS[name] != "size"):
                return [_METHODS[name], owner, *args]
            if not args:
                field = re.sub(r"^(?:get|is)([A-Z])", lambda found: found[1].lower(), name)
                return ["==", ["size", owner], ["literal", 0]] if name == "isEmpty" else ["field", owner, field]
    raise UsageError(
        f"--when cannot evaluate {text} in a JVM; it has variables, fields, getters, literals, comparisons, "
        f"{' '.join(_OPERATORS[:2] + _OPERATORS[4:])} and !, and {', '.join([*_METHODS, 'isEmpty'])}"
    )
