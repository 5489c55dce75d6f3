"""The form that comes before a preview. The client draws whatever fields it is given."""

import posixpath
from pathlib import Path
from typing import Literal

from msgspec import Struct

from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.python.stack import may_hold_tests
from testcarve.model.errors import UsageError
from testcarve.project.settings import load_settings
from testcarve.workflows import generating
from testcarve.workflows.previewing import Choices

_EXAMPLES = {"python": "test_billing.py", "javascript": "billing.test.js", "jvm": "BillingTest.java"}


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
    framework: Literal["", "pytest", "unittest", "junit5", "junit4"] = ""
    mocks: Literal["", "unittest.mock", "pytest-mock", "mockk", "mockito-kotlin"] = ""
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
        ("", "As the project has it" + f" ({choices.frameworks[0]})" * (choices.language == "python")),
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
            hint=f"such as {_EXAMPLES[choices.language]}",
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
    needless = (
        ("package", "framework", "mocks") if choices.language == "javascript" else ("mocks",) * (not choices.mocks)
    )
    return [each for each in found if each.name not in needless]


def request_for(root: Path, answers: Answers) -> generating.Request:
    package = [part for part in answers.package.strip().replace("/", ".").split(".") if part]
    if not all(map(str.isidentifier, package)):
        raise UsageError(f"{answers.package!r} is no package; write it as unit.billing, or leave it empty")
    is_jvm, top = jvm.runs_on_jvm(root, load_settings(root)), answers.test_root.strip()
    if is_jvm and answers.destination == "new":
        top = top or f"src/test/{'kotlin' if answers.new_file.strip().endswith('.kt') else 'java'}"
    folder = posixpath.join(top, *package) if answers.destination != "existing" else ""
    into = {"modules": "auto", "existing": answers.file, "last": None}.get(answers.destination)
    if answers.destination == "new":
        into = posixpath.join(folder, answers.new_file.strip())
        if not answers.new_file.strip():
            raise UsageError("the new file needs a name, such as test_billing.py")
        if not (SOURCE.search(into) or jvm.SOURCE.search(into) or may_hold_tests(root, answers.new_file.strip())):
            raise UsageError(f"the test runner would not collect {into}; choose a name such as test_billing.py")
        if (root / into).exists():
            raise UsageError(f"{into} exists already; choose another name, or choose it as an existing file")
    return generating.Request(
        only=answers.calls or None,
        into=into,
        like=answers.like or None,
        framework=answers.framework or None,
        mocks=answers.mocks or None,
        test_dir=(top if is_jvm else folder) or None,
        package=(".".join(package) if is_jvm else "") or None,
    )
