"""Whatever a user's text holds, a real Markdown parser finds only text in it."""

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from testcarve.health.markup import block, cell, prose, table

_PIECES = ["`", "```", "[a](command:x)", "![b](http://x)", "<img>", "**", "_", "|", "\\", "\n", " ", "a", "~~", "&lt;"]
texts = st.lists(st.sampled_from(_PIECES), max_size=8).map("".join)
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def inline_kinds(markdown):
    return {child.type for token in parser.parse(markdown) for child in token.children or ()}


@seeded
@given(texts)
def test_prose(text):
    assert inline_kinds(f"Why: {prose(text)}") <= {"text", "code_inline"}


@seeded
@given(texts)
def test_a_cell_stays_in_its_column(text):
    tokens = parser.parse(markdown := table(("A", "B"), [[cell(text), "end"]]))

    assert [token.content for token in tokens if token.type == "inline"][-1] == "end"
    assert inline_kinds(markdown) <= {"text", "code_inline"}


@seeded
@given(texts)
def test_a_block_cannot_be_closed_from_inside(text):
    (token,) = parser.parse(block(text, "diff"))

    assert token.content == text.rstrip() + "\n"
