"""The form that comes before a preview. The client draws whatever fields it is given."""

import posixpath
from pathlib import Path
from typing import Literal

from msgspec import Struct

from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.python.stack import may_hold_tests
from testcarve.model.errors import UsageError
from testcarve.workflows import generating
from testcarve.workflows.previewing import Choices


class Field(Struct, frozen=True, omit_defaults=True):
    """One without options takes a text. It shows only while `destination` is one of `shown_for`, if that has any."""

    name: str
    label: str
    value: str
    options: list[tuple[str, str]] = []  # each value with its label
    hint: str = ""
    shown_for: tuple[str, ...] = ()


class Answers(Struct, frozen=True):
    destination: Literal["modules", "new", "existing", "last"] = "last"
    new_file: str = ""
    file: str = ""
    like: str = ""
    test_root: str = ""
    package: str = ""
    framework: Literal["", "pytest", "unittest"] = ""
    mocks: Literal["", "unittest.mock", "pytest-mock"] = ""
    calls: Literal["", "successful", "failing"] = ""


def fields(choices: Choices) -> list[Field]:
    files = [(path, path) for path in choices.test_files]
    places = [
        ("modules", "A file for each module"),
        ("new", "A new file"),
        *([("existing", "An existing file")] * bool(files)),
    ]
    last, elsewhere = choices.destination if choices.destination in choices.test_files else None, ("modules", "new")
    frameworks = [
        ("", f"As the project has it ({choices.frameworks[0]})"),
        *((each, each) for each in choices.frameworks),
    ]
    mocks = [("", "As the project has it"), *((each, each) for each in choices.mocks if each != "auto")]
    calls = [("", "Successful and failing"), ("successful", "Successful only"), ("failing", "Failing only")]
    found = [
        Field("destination", "Destination", "existing" if last else "modules", places),
        Field(
            "new_file",
            "File name",
            "",
            hint=f"such as {'billing.test.js' if choices.is_node else 'test_billing.py'}",
            shown_for=("new",),
        ),
        *([Field("file", "File", last or files[0][0], files, shown_for=("existing",))] if files else []),
        Field("test_root", "Test root", choices.test_dir, shown_for=elsewhere),
        Field("package", "Package", "", hint="none, or such as unit.billing", shown_for=elsewhere),
        *([Field("like", "Example to follow", "", [("", "The destination itself"), *files])] if files else []),
        Field("framework", "Test framework", "", frameworks),
        Field("mocks", "Mock framework", "", mocks),
        Field("calls", "Calls", "", calls),
    ]
    return [each for each in found if not (choices.is_node and each.name in ("package", "framework", "mocks"))]


def request_for(root: Path, answers: Answers) -> generating.Request:
    package = [part for part in answers.package.strip().replace("/", ".").split(".") if part]
    if not all(map(str.isidentifier, package)):
        raise UsageError(f"{answers.package!r} is no package; write it as unit.billing, or leave it empty")
    folder = posixpath.join(answers.test_root.strip(), *package) if answers.destination != "existing" else ""
    into = {"modules": "auto", "existing": answers.file, "last": None}.get(answers.destination)
    if answers.destination == "new":
        into = posixpath.join(folder, answers.new_file.strip())
        if not answers.new_file.strip():
            raise UsageError("the new file needs a name, such as test_billing.py")
        if not (SOURCE.search(into) or may_hold_tests(root, answers.new_file.strip())):
            raise UsageError(f"the test runner would not collect {into}; choose a name such as test_billing.py")
        if (root / into).exists():
            raise UsageError(f"{into} exists already; choose another name, or choose it as an existing file")
    return generating.Request(
        only=answers.calls or None,
        into=into,
        like=answers.like or None,
        framework=answers.framework or None,
        mocks=answers.mocks or None,
        test_dir=folder or None,
    )
