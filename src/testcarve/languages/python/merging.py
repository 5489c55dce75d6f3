"""Add a generated test module to an existing file, by insertions alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from testcarve.languages.python.concrete_syntax import Imported, cst, docstring, imports_of, parse
from testcarve.languages.python.defined_tests import tests_of
from testcarve.languages.python.discovery import PYTEST_DEFAULTS, Discovery
from testcarve.languages.python.file_outline import outline
from testcarve.languages.python.markers import resealed
from testcarve.languages.python.merge_names import Naming, identity
from testcarve.languages.python.source_lines import Insertion, insert
from testcarve.model.errors import TestcarveError, UsageError


def merge(
    existing: bytes, generated: str, path: str, discovery: Discovery = PYTEST_DEFAULTS
) -> tuple[bytes, dict[str, str]]:
    """The file with what it lacks of `generated`, and the final name of each generated test.

    A test that is already there, with the same name, key and code, is not added again.
    """
    old = parse(existing, path)
    new = parse(generated.encode(), "the generated tests")
    places = outline(old)
    naming = Naming(old, places, new, discovery, path)

    body = [statement for statement in new.body if docstring(statement) is None]
    split = max((index + 1 for index, statement in enumerate(body) if imports_of(statement)), default=0)
    preamble = tuple(_missing_preamble(body[:split], naming))
    support: list[cst.BaseStatement] = []
    tests: list[cst.BaseStatement] = []
    methods: list[Insertion] = []
    names: dict[str, str] = {}
    for original in body[split:]:
        statement = resealed(naming.renamed(original))
        if isinstance(statement, cst.ClassDef) and (host := naming.host(statement)):
            added, final = _join(statement, host, naming)
            margin = getattr(host.body, "indent", None) or old.default_indent
            methods.append(Insertion(places.ends[host], added, 1, 0, margin))
        else:
            final = list(tests_of(statement))
            if not naming.has(statement):
                (tests if final or tests else support).append(statement)
        names |= zip(tests_of(original), final, strict=True)

    insertions = [
        Insertion(places.imports_end, preamble, 0 if places.has_imports else 1, 0 if places.has_imports else 2),
        *methods,
        Insertion(naming.first_test_line, tuple(support), 2, 2),
        Insertion(places.tests_end, tuple(tests), 2, 2),
    ]
    merged = insert(existing, insertions, old.default_indent, new.default_indent, path)
    _check(merged, {*tests_of(old), *names.values()}, path)
    return merged, names


def _missing_preamble(preamble: Sequence[cst.BaseStatement], naming: Naming) -> Iterator[cst.BaseStatement]:
    """The imports that the file lacks, and the statements among them, in their order and groups."""
    seen: set[Imported] = set()

    def missing(items: list[Imported]) -> list[Imported]:
        # A __future__ import would have to go first, and would change the meaning of the file's own code.
        renamed = (final for item in items if item.module != "__future__" for final in naming.renamed_import(item))
        lacking = [item for item in dict.fromkeys(renamed) if item not in seen and not naming.has_import(item)]
        seen.update(lacking)
        return lacking

    yield from _import_lines(missing([Imported("builtins", name) for name in naming.captured_builtins]))
    for statement in preamble:
        items = imports_of(statement)
        if not items:
            if not naming.has(renamed := naming.renamed(statement)):
                yield renamed
        elif (lacking := missing(items)) == items:
            yield statement
        elif isinstance(statement, cst.SimpleStatementLine):
            for index, line in enumerate(_import_lines(lacking)):
                above = () if index else statement.leading_lines
                yield line.with_changes(leading_lines=above, trailing_whitespace=statement.trailing_whitespace)


def _import_lines(items: list[Imported]) -> Iterator[cst.BaseStatement]:
    for (module, is_from), group in groupby(items, lambda item: (item.module, bool(item.name))):
        names = ", ".join((item.name or module) + (f" as {item.alias}" if item.alias else "") for item in group)
        yield cst.parse_statement(f"from {module} import {names}" if is_from else f"import {names}")


def _join(ours: cst.ClassDef, host: cst.ClassDef, naming: Naming) -> tuple[tuple[cst.BaseStatement, ...], list[str]]:
    """The methods that `host` lacks, under free names, and the final names of all our tests."""
    present = {identity(member) for member in host.body.body}
    taken = naming.members(host)
    added: list[cst.BaseStatement] = []
    final: list[str] = []
    for member in ours.body.body:
        if not isinstance(member, cst.FunctionDef):
            continue
        for name in naming.numbered(member.name.value):
            method = member.with_changes(name=cst.Name(name))
            if identity(method) in present:
                break
            if name not in taken and (name == member.name.value or name not in naming.words):
                added.append(method)
                break
        final += [f"{host.name.value}.{name}" for name in tests_of(method)]
    return tuple(added), final


def _check(merged: bytes, tests: set[str], path: str) -> None:
    """The result goes over a user's file, so make sure that it parses and that every test is where it should be."""
    try:
        intact = tests <= set(tests_of(parse(merged, path)))
    except UsageError:
        intact = False
    if not intact:
        raise TestcarveError(f"cannot add tests to {path} without breaking it; write them to a new file instead")
