"""Reading and writing Java and Kotlin, without a build."""

import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stored_runs import installed
from testcarve.languages.jvm import editing
from testcarve.languages.jvm.building import maven
from testcarve.languages.jvm.failures import read_stack_traces
from testcarve.languages.jvm.layout import printer_for
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.jvm.render.lines import laid_out
from testcarve.languages.jvm.render.scope import Scope
from testcarve.languages.jvm.render.style import style_for
from testcarve.languages.jvm.types import Type, parsed
from testcarve.model.errors import UsageError
from testcarve.project.settings import GenerateSettings

_SOURCES = {
    "Cart.java": "package shop;\n\nclass Cart {\n  // café\n  int total() {\n    return 1;\n  }\n}\n",
    "Cart.kt": "package shop\n\nclass Cart {\n  // café\n  fun total(): Int {\n    return 1\n  }\n}\n",
}
_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no last newline": lambda text: text.rstrip().encode(),
}


def style(*jars, is_kotlin=False, **chosen):
    return style_for("shop", is_kotlin, 17, [f"/m2/{jar}.jar" for jar in jars], "", GenerateSettings(**chosen))


@pytest.mark.parametrize("way", _SAVED)
@pytest.mark.parametrize("path", _SOURCES)
def test_a_file_as_users_save_it_has_the_same_outline_and_keeps_its_bytes(path, way):
    content = _SAVED[way](_SOURCES[path])

    longer = editing.with_members(path, content, ["import shop.Line;"], ["  // new"])

    assert outline_of(path, content) == outline_of(path, _SOURCES[path].encode())
    assert [unit.name for unit in outline_of(path, longer).units] == ["", "Line", "Cart.total"]
    assert all(line in longer for line in content.splitlines(keepends=True))


@pytest.mark.parametrize("member", ["var hits = 0; private set\n", "val a = 1 ", "fun g() {\nvalue = 1\n}\n"])
def test_kotlin_that_the_grammar_lacks_is_read(member):
    outline = outline_of("Form.kt", f"class Form {{ fun f() = 1\n{member}}}\n".encode())

    assert (outline.error, outline.functions[0].name) == ("", "Form.f")


def test_any_text_reaches_the_compiler_as_itself(tmp_path):
    chance, letters = random.Random(8), "\"'\\\n\r\t\0$/*{}u0aé\u2028😀"
    texts = ["".join(chance.choices(letters, k=chance.randrange(12))) for _ in range(300)]
    literals = ", ".join(map(printer_for(Scope(style("junit-4.13.2"))).quoted, texts))
    shown = 'System.out.println(java.util.HexFormat.of().formatHex(text.getBytes("UTF-8")));'
    body = f"for (String text : new String[] {{{literals}}}) {shown}"
    (file := tmp_path / "A.java").write_text(
        f"class A {{ public static void main(String[] a) throws Exception {{{body}}} }}"
    )

    printed = subprocess.run([installed("java"), file], capture_output=True, text=True, check=True).stdout

    assert printed.splitlines() == [text.encode().hex() for text in texts]


_CALLS = st.recursive(
    st.sampled_from(['"a, (b).c"', "'('", "someLongName", "12"]),
    lambda inner: st.lists(inner, max_size=4).map(lambda args: f"make({', '.join(args)}).thenFinishIt()"),
    max_leaves=30,
)


@given(_CALLS)
@settings(derandomize=True)
def test_breaking_a_line_changes_only_its_spaces(text):
    lines = laid_out(text, "    ", "    ")

    assert "".join(line.strip() + " " * line.endswith(",") for line in lines) == text


def test_a_generic_signature_is_read():
    signature = parsed("<T::Ljava/lang/Comparable<TT;>;>([ILjava/util/List<+TT;>;)Ljava/util/Map<TT;*>.Entry;")

    assert signature.variables == {"?T": Type("java/lang/Comparable", (Type("?T"),))}
    assert signature.parameters == (Type("[", (Type(":I"),)), Type("java/util/List", (Type("?T", (), "+"),)))
    assert signature.result == Type("java/util/Map$Entry")


def test_a_library_that_the_project_lacks_is_named():
    assert style("junit-4.12", "mockk-jvm-1.14.12", is_kotlin=True).mocks == "mockk"
    with pytest.raises(UsageError, match="have no JUnit"):
        style("mockito-core-5.24.0")
    with pytest.raises(UsageError, match="framework is junit5, which the project's tests do not have"):
        style("junit-4.12", framework="junit5")


def test_a_stack_trace_is_read_with_its_causes():
    text = """\
        2026-01-05 ERROR 1 --- [exec-1] o.a.c.Dispatcher : Servlet.service() threw exception
        java.lang.IllegalStateException: no total
        of two lines
            at shop.Cart.total(Cart.java:12) ~[classes/:na]
            at java.base/java.lang.Thread.run(Thread.java:840)
        Caused by: shop.Stock$Empty: none left
            at shop.Stock.lambda$take$0(Stock.kt:7)
            ... 2 more
        """

    (failure,) = read_stack_traces(text.splitlines())

    assert [(raised.error, [(entry.path, entry.line) for entry in raised.entries]) for raised in failure.chain] == [
        ("java.lang.IllegalStateException", [("java/lang/Thread.java", 840), ("shop/Cart.java", 12)]),
        ("shop.Stock.Empty", [("shop/Stock.kt", 7)]),
    ]


@pytest.mark.parametrize(
    ("version", "pom", "is_skipped"),
    [
        ("3.8.7", "", True),
        ("3.9.9", "", False),
        ("3.8.7", "<artifactId>maven-surefire-plugin</artifactId>", False),
        ("3.8.7", "<parent></parent>", False),
    ],
)
def test_an_old_maven_is_known_to_pass_over_junit5(tmp_path, version, pom, is_skipped):
    (tmp_path / "pom.xml").write_text(f"<project>{pom}</project>")
    (tmp_path / "mvnw").write_text(f"#!/bin/sh\necho Apache Maven {version}\n")
    (tmp_path / "mvnw").chmod(0o755)

    assert ("add maven-surefire-plugin" in (maven.why_junit5_is_skipped(tmp_path) or "")) == is_skipped
