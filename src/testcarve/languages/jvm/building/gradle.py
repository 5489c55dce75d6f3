"""Gradle, through a script that it runs before the project's own."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from testcarve.languages.jvm.building._protocol import Module, program, run
from testcarve.project.temporary import temporary_folder

NAME = "Gradle"
_ASKING = """
def answer = { name, value ->
    new File(System.getenv('TESTCARVE_ANSWERS'), name).setText(groovy.json.JsonOutput.toJson(value), 'UTF-8')
}
allprojects { project ->
    project.plugins.withId('java') {
        project.tasks.register('testcarveModule') {
            def tests = project.sourceSets.test
            dependsOn tests.runtimeClasspath, tests.compileClasspath
            doLast {
                def main = project.sourceSets.main.output, task = project.tasks.test
                def launcher = task.hasProperty('javaLauncher') ? task.javaLauncher.orNull : null
                answer(UUID.randomUUID().toString(), [
                    folder: project.projectDir.path,
                    main: main.files*.path,
                    tests: tests.output.files*.path,
                    path: (tests.runtimeClasspath + tests.compileClasspath - tests.output - main).files*.path,
                    java_home: launcher?.metadata?.installationPath?.asFile?.path ?: System.getProperty('java.home'),
                ])
            }
        }
        project.tasks.register('testcarveJars') {
            doLast {
                def wanted = System.getenv('TESTCARVE_WANTED').split(' ').collect { project.dependencies.create(it) }
                answer('jars', project.configurations.detachedConfiguration(*wanted).files*.path)
            }
        }
    }
}
"""
_TESTING = """
allprojects {
    tasks.withType(Test).configureEach { task ->
        task.outputs.upToDateWhen { false }
        task.outputs.cacheIf { false }
        task.ignoreFailures = true
        if (task.hasProperty('failOnNoDiscoveredTests')) task.failOnNoDiscoveredTests = false
    }
}
"""
_WITHOUT_JACOCO = """
gradle.taskGraph.whenReady { graph -> graph.allTasks.each { it.extensions.findByName('jacoco')?.enabled = false } }
"""


def modules(root: Path) -> list[Module]:
    found = (msgspec.json.decode(answer, type=Module) for answer in _ask(root, "testcarveModule"))
    inside = ((each, Path(each.folder).resolve()) for each in found)
    own = [replace(each, folder=at.relative_to(root).as_posix()) for each, at in inside if at.is_relative_to(root)]
    return sorted(own, key=lambda module: module.folder)


def resolve(root: Path, coordinates: Sequence[str]) -> list[str]:
    return msgspec.json.decode(_ask(root, "testcarveJars", coordinates)[0], type=list[str])


def test_command(root: Path, scratch: Path, measures_coverage: bool) -> list[str]:
    return [*_with_script(root, scratch, _TESTING + _WITHOUT_JACOCO * measures_coverage), "--continue", "test"]


def why_junit5_is_skipped(root: Path) -> str | None:
    """Whether it calls useJUnitPlatform() cannot be told from the text, as a plugin may."""
    return None


def _with_script(root: Path, scratch: Path, script: str) -> list[str]:
    (file := scratch / "testcarve.gradle").write_text(script, "utf-8")
    return [program(root, "gradlew", "gradle"), "--init-script", str(file), "-Dorg.gradle.configuration-cache=false"]


def _ask(root: Path, task: str, wanted: Sequence[str] = ()) -> list[bytes]:
    with temporary_folder() as temp:
        (answers := temp / "answers").mkdir()
        variables = {"TESTCARVE_ANSWERS": str(answers), "TESTCARVE_WANTED": " ".join(wanted)}
        run([*_with_script(root, temp, _ASKING), "--quiet", task], root, variables)
        return [file.read_bytes() for file in answers.iterdir()]
