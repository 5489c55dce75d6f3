"""Parses Java and Kotlin, with tree-sitter."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from tree_sitter import Language, Node, Parser

# The grammar of Kotlin wants a line's end before the brace that ends a class, takes a soft keyword for a modifier
# wherever it starts a line, and allows no semicolon before a setter. Each mend keeps the length, so that a node's place
# holds in the real text.
_KOTLIN_MENDS = (
    (re.compile(rb"(?<=[^\s{;,>]) (?= *\})"), b";"),
    (
        re.compile(
            rb"(?<![\w.])[a-z](?=(?:pen|ata|alue|nner|ctual|xpect|et|perator|xternal|nternal)\b *(?:[-+*]?=|[.\[]))"
        ),
        b"_",
    ),
    (re.compile(rb"; private set\b"), b"  private set"),
)


@cache
def _language(is_kotlin: bool) -> Language:
    import tree_sitter_java
    import tree_sitter_kotlin

    return Language((tree_sitter_kotlin if is_kotlin else tree_sitter_java).language())


def parse(path: str, content: bytes) -> Node:
    """Take a node's text from `content`. The tree may be of a mended copy."""
    parser, is_kotlin = Parser(_language(path.endswith(".kt"))), path.endswith(".kt")
    root = parser.parse(content).root_node
    for pattern, mend in _KOTLIN_MENDS if is_kotlin and root.has_error else ():
        content = pattern.sub(mend, content)
    return parser.parse(content).root_node if is_kotlin and root.has_error else root


def text_of(node: Node, content: bytes) -> str:
    return content[node.start_byte : node.end_byte].decode(errors="replace")


def inside(node: Node, stops_at: Callable[[Node], bool] = lambda node: False) -> Iterator[Node]:
    """It and all below it, in the order of the text, but for the nodes at which it `stops_at` and those in them."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += (child for child in reversed(current.children) if not stops_at(child))


def child(node: Node, *types: str) -> Node | None:
    return next((each for each in node.children if each.type in types), None)


def line_of(node: Node) -> int:
    return node.start_point.row + 1
