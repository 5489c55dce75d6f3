"""Maven."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from testcarve.languages.jvm.building._protocol import Module, program, run
from testcarve.project.files import project_files
from testcarve.project.temporary import temporary_folder

NAME = "Maven"
_CLASS_PATH = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
_LISTED = "target/testcarve.classpath"
_LISTING = ("-q", "-B", f"-Dmdep.outputFile={_LISTED}", "-Dmdep.regenerateFile=true", "-Dmdep.outputEncoding=UTF-8")


def modules(root: Path) -> list[Module]:
    run([program(root, "mvnw", "mvn"), *_LISTING, "test-compile", _CLASS_PATH], root)
    folders = (root / Path(path).parent for path in project_files(root) if Path(path).name == "pom.xml")
    return [
        Module(
            folder.relative_to(root).as_posix(),
            (str(folder / "target" / "classes"),),
            (str(folder / "target" / "test-classes"),),
            _taken(folder),
        )
        for folder in folders
        if (folder / _LISTED).is_file()
    ]


def resolve(root: Path, coordinates: Sequence[str]) -> list[str]:
    form = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    wanted = "".join(f"<dependency>{form.format(*escape(each).split(':'))}</dependency>" for each in coordinates)
    own = f"<modelVersion>4.0.0</modelVersion>{form.format('testcarve', 'tools', 0)}"
    with temporary_folder() as temp:
        (pom := temp / "pom.xml").write_text(f"<project>{own}<dependencies>{wanted}</dependencies></project>")
        run([program(root, "mvnw", "mvn"), *_LISTING, "-f", str(pom), _CLASS_PATH], root)
        return list(_taken(temp))


def test_command(root: Path, scratch: Path, measures_coverage: bool) -> list[str]:
    """A class that the project's own JaCoCo has instrumented cannot be measured again."""
    own = ["-Djacoco.skip=true"] * measures_coverage
    return [program(root, "mvnw", "mvn"), "-B", "test", "-Dmaven.test.failure.ignore=true", *own]


def why_junit5_is_skipped(root: Path) -> str | None:
    """Before 3.9, Maven's own choice is Surefire 2.12. A parent may choose another."""
    poms = ((root / path).read_bytes() for path in project_files(root) if Path(path).name == "pom.xml")
    if any(b"maven-surefire-plugin" in pom or b"<parent>" in pom for pom in poms):
        return None
    asked = [program(root, "mvnw", "mvn"), "-B", "--version"]
    said = subprocess.run(asked, cwd=root, stdin=subprocess.DEVNULL, capture_output=True).stdout
    if found := re.search(rb"Apache Maven (3\.[0-8])\.", said):
        return (
            f"Maven {found[1].decode()} runs no test of JUnit 5 by default; "
            "add maven-surefire-plugin 3.5.3 or later to the plugins in pom.xml"
        )
    return None


def _taken(folder: Path) -> tuple[str, ...]:
    listed = (folder / _LISTED).read_text("utf-8")
    (folder / _LISTED).unlink()
    return tuple(filter(None, listed.strip().split(os.pathsep)))
