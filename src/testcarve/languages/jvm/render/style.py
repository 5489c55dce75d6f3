"""How the tests of one file are written: what the module's libraries allow, and what its other tests do."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from testcarve.languages.jvm.building.build import version_of
from testcarve.model.errors import UsageError
from testcarve.project.settings import GenerateSettings

_JSON = {"jackson-databind": "jackson", "gson": "gson"}


class Style(Struct, frozen=True):
    package: str  # as its folder
    is_kotlin: bool
    release: int  # of Java
    framework: Literal["junit5", "junit4"]
    lacks_assert_throws: bool
    assertions: Literal["junit", "assertj", "kotlin.test"]
    mocks: Literal["", "mockito", "mockk", "mockito-kotlin"]
    mocks_statics: bool
    json: str
    has_spring_test: bool
    has_coroutines: bool
    naming: Literal["camel", "test", "underscores", "sentence"]
    indent: str
    is_public: bool


def style_for(
    package: str, is_kotlin: bool, release: int, jars: Sequence[str], example: str, settings: GenerateSettings
) -> Style:
    """`example` is the text of a file of tests, or empty."""

    def version(artifact: str) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", version_of(artifact, jars) or "")))

    frameworks = {"junit5": version("junit-jupiter-api"), "junit4": version("junit") >= (4,)}
    shown = "junit4" if re.search(r"import org\.junit\.(Test|\*)", example) else "junit5"
    framework = _choice("framework", settings.framework, frameworks, shown)
    if framework is None:
        raise UsageError("the project's tests have no JUnit; add org.junit.jupiter:junit-jupiter to their dependencies")
    libraries = {"mockk": version("mockk(?:-jvm)?"), "mockito-kotlin": version("mockito-kotlin")}
    shown = "mockito-kotlin" if "org.mockito" in example else "mockk"
    mocks = (
        _choice("mocks", settings.mocks, libraries, shown)
        if is_kotlin
        else version("mockito-core") >= (2,) and "mockito"
    )
    is_inline = version("mockito-core") >= (5,) or version("mockito-inline") >= (3, 4)
    assertions = "kotlin.test" if is_kotlin and version("kotlin-test") and "org.junit" not in example else "junit"
    names = re.findall(r"@Test\s+(?:@\w+(?:\(.*\))?\s+)*(?:\w+ )*?(?:void|fun) (`.*`|\w+)\(", example)
    namings = [
        "sentence"
        if "`" in each
        else "underscores"
        if "_" in each
        else "test"
        if re.match("test[A-Z]", each)
        else "camel"
        for each in names
    ]
    indent = re.search(r"^([ \t]+)@", example, re.MULTILINE)
    return Style(
        package=package,
        is_kotlin=is_kotlin,
        release=release,
        framework=framework,  # type: ignore[arg-type]
        lacks_assert_throws=framework == "junit4" and version("junit") < (4, 13),
        assertions="assertj" if "org.assertj" in example and version("assertj-core") else assertions,  # type: ignore[arg-type]
        mocks=mocks or "",  # type: ignore[arg-type]
        mocks_statics=is_inline and mocks in ("mockito", "mockito-kotlin"),
        json=next((name for artifact, name in _JSON.items() if (2,) <= version(artifact) < (3,)), ""),
        has_spring_test=bool(version("spring-test")),
        has_coroutines=bool(version("kotlinx-coroutines-core(?:-jvm)?")),
        naming=max(sorted(set(namings)), key=namings.count, default="sentence" if is_kotlin else "camel"),  # type: ignore[arg-type]
        indent=indent[1] if indent else "    ",
        is_public=framework == "junit4" or bool(re.search(r"@Test\s+public ", example)),
    )


def _choice(key: str, chosen: str, available: Mapping[str, object], usual: str) -> str | None:
    """A setting for another language is passed over."""
    if chosen in available and not available[chosen]:
        raise UsageError(
            f"generate.{key} is {chosen}, which the project's tests do not have; add it to their dependencies"
        )
    return next((each for each in (chosen, usual, *available) if available.get(each)), None)
