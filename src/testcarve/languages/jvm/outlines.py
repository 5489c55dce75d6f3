"""Divides a file into units: its functions, its tests, its imports, and the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from testcarve.languages.jvm.syntax import child, inside, line_of, parse, text_of
from testcarve.model.digests import content_digest

_CLASSES = frozenset({
    "class_declaration", "interface_declaration", "enum_declaration", "record_declaration",
    "annotation_type_declaration", "object_declaration", "companion_object",
})  # fmt: skip
_CONSTRUCTORS = (
    "constructor_declaration",
    "compact_constructor_declaration",
    "secondary_constructor",
    "anonymous_initializer",
)
_FUNCTIONS = ("method_declaration", "function_declaration", "getter", "setter", *_CONSTRUCTORS)
_BODIES = ("block", "constructor_body", "function_body")
_HOLDERS = (
    "class_body",
    "enum_class_body",
    "interface_body",
    "enum_body",
    "enum_body_declarations",
    "property_declaration",
)
_VARIABLES = ("variable_declarator", "variable_declaration")
_TEST = re.compile(r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory)\b")
_COMPARISONS = ("==", "!=", "<", ">=", ">", "<=", "===", "!==")


class Unit(Struct, frozen=True, gc=False, omit_defaults=True):
    name: str  # `Class.method`, with `#2` for an overload; an import goes by the name that it brings
    kind: Literal["module", "function", "test", "import"]
    digest: str  # comments and layout leave it alone
    names: frozenset[str]  # that it mentions
    first: int = 0  # with its annotations
    named: int = 0
    last: int = 0
    shape: str = ""  # the digest of all but its body
    owner: str = ""
    member: str = ""  # as the class file has it
    parameters: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()  # of `private`, `annotated`, `inline`, `accessor`, and for a test `inherited`

    @property
    def runs(self) -> bool:
        return self.kind in ("function", "test")

    @property
    def called(self) -> str:
        """The name by which other code calls it."""
        return re.sub(r"(\.constructor)?(#\d+)?$", "", self.name).rpartition(".")[2]


class Outline(Struct, frozen=True):
    error: str = ""
    package: str = ""
    units: tuple[Unit, ...] = ()  # the module comes first
    declared: frozenset[str] = frozenset()  # what other files can name without running any of it: types and constants
    conditions: dict[int, list[tuple[str, str]]] = {}  # by line: the text of each, and its operator

    @property
    def functions(self) -> list[Unit]:
        return [unit for unit in self.units if unit.runs]


@lru_cache(maxsize=4096)
def outline_of(path: str, content: bytes) -> Outline:
    return _Outliner(path, content).outline()


class _Outliner:
    def __init__(self, path: str, content: bytes) -> None:
        self._content, self._is_kotlin, self._root = content, path.endswith(".kt"), parse(path, content)
        self._units: list[Unit] = []
        self._taken: set[int] = set()  # the nodes of those
        self._declared: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._conditions: dict[int, list[tuple[str, str]]] = defaultdict(list)

    def outline(self) -> Outline:
        root = self._root
        self._members(root, "")
        # The grammar of Kotlin has gaps. Inside a function they do no harm, and the compiler tells a real error.
        broken = inside(root, lambda node: not node.has_error or (self._is_kotlin and node.type in _BODIES))
        if error := next((node for node in broken if node.is_error or node.is_missing), None):
            return Outline(f"line {line_of(error)} cannot be read")
        package = child(root, "package_declaration", "package_header")
        name = self._text(package.named_children[-1]) if package else ""
        module = Unit("", "module", *self._tokens(root, self._taken))
        units = (module, *self._units)
        return Outline("", re.sub(r"[\s`]", "", name), units, frozenset(self._declared), dict(self._conditions))

    def _members(self, holder: Node, owner: str) -> None:
        for node in holder.named_children:
            if node.type in _CLASSES:
                self._declared.add(name := self._name(node) or "Companion")
                self._members(node, f"{owner}.{name}".lstrip("."))
            elif node.type in _FUNCTIONS and (body := child(node, *_BODIES)):
                self._function(node, body, owner)
            elif node.type in ("import", "import_declaration") and "*" not in self._text(node):
                self._taken.add(node.id)
                self._units.append(Unit(re.findall(r"\w+", self._text(node))[-1], "import", *self._tokens(node)))
            elif node.type == "type_alias" or (not owner and node.type == "property_declaration"):
                self._declared.add(self._name(child(node, *_VARIABLES) or node))
            if node.type in _HOLDERS:
                self._members(node, owner)

    def _function(self, node: Node, body: Node, owner: str) -> None:
        self._taken.add(node.id)
        is_accessor, is_constructor = node.type in ("getter", "setter"), node.type in _CONSTRUCTORS
        holder = child(node.parent, *_VARIABLES) if is_accessor and node.parent else None
        own = "constructor" if is_constructor else self._name(holder or node)
        member = "<init>" if is_constructor else _accessor(node.type, own) if is_accessor else own
        head = self._content[node.start_byte : body.start_byte].decode(errors="replace")
        self._counts[name := f"{owner}.{own}".lstrip(".")] += 1
        is_test = _TEST.search(head) or (own.startswith("test") and b"extends TestCase" in self._content)
        traits = [word for word in ("private", "inline") if re.search(rf"\b{word}\s", head)]
        traits += ["annotated"] * ("@" in head) + ["accessor"] * is_accessor
        traits += ["inherited"] * bool(
            is_test and re.search(rf"\babstract\s+class\s+{re.escape(owner)}\b".encode(), self._content)
        )
        self._units.append(
            Unit(
                name + (f"#{self._counts[name]}" if self._counts[name] > 1 else ""),
                "test" if is_test else "function",
                *self._tokens(node),
                first=line_of(node),
                named=line_of(node.child_by_field_name("name") or node),
                last=node.end_point.row + 1,
                shape=self._tokens(node, {body.id})[0],
                owner=owner,
                member=member,
                parameters=tuple(self._parameters(node)),
                traits=tuple(traits),
            )
        )
        for each in inside(body):
            for condition in each.children_by_field_name("condition"):
                self._note(condition)

    def _parameters(self, function: Node) -> Iterator[str]:
        listed = child(function, "formal_parameters", "function_value_parameters")
        for node in listed.named_children if listed else ():
            if node.type in ("formal_parameter", "spread_parameter", "parameter"):
                yield self._name(child(node, "variable_declarator") or node)

    def _note(self, node: Node) -> None:
        """Each operand of `&&` and `||` is a jump of its own."""
        operator = node.child_by_field_name("operator")
        sign = self._text(operator) if operator else ""
        if node.type == "parenthesized_expression" or sign in ("&&", "||", "!"):
            for part in (part for part in node.named_children if "comment" not in part.type):
                self._note(part)
        else:
            text = " ".join(self._text(node).split()).lstrip("!")
            self._conditions[line_of(node)].append((text[:200], sign[:2] if sign in _COMPARISONS else ""))

    def _tokens(self, node: Node, without: set[int] | None = None) -> tuple[str, frozenset[str]]:
        """Their digest, and the names among them."""
        nodes = inside(node, lambda each: "comment" in each.type or each.id in (without or ()))
        leaves = [
            (each.type, self._text(each))
            for each in nodes
            if not each.child_count or (each.type.endswith("_literal") and each.type != "lambda_literal")
        ]
        texts = [
            text.replace("\r\n", "\n")
            for type, text in leaves
            if text.strip() and not (self._is_kotlin and type == ";")
        ]
        names = {text.strip("`") for type, text in leaves if type.endswith("identifier")}
        names.update(
            name
            for type, text in leaves
            if self._is_kotlin and "string" in type
            for name in re.findall(r"\$(\w+)", text)
        )
        return content_digest("\0".join(texts).encode()), frozenset(names)

    def _name(self, node: Node) -> str:
        name = node.child_by_field_name("name") or child(node, "identifier")
        return self._text(name).strip("`") if name else ""

    def _text(self, node: Node) -> str:
        return text_of(node, self._content)


def _accessor(kind: str, name: str) -> str:
    if re.match(r"is[A-Z]", name):
        return name if kind == "getter" else f"set{name[2:]}"
    return f"{kind[:3]}{name[:1].upper()}{name[1:]}"
