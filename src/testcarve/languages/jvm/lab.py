"""Warm JVMs and the compilers, in a sandbox with a copy of the project's classes."""

import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from testcarve.languages.jvm import runtime
from testcarve.languages.jvm.building._protocol import Module
from testcarve.languages.jvm.building.build import version_of
from testcarve.languages.jvm.classes import ClassFile
from testcarve.languages.jvm.detecting import SOURCE
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.sources import source_index
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.trials import Attempt, Break, Lineup
from testcarve.model.values import Value
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

T = TypeVar("T")

# Each has its zone, and the seconds by which its clock is ahead.
_HERE, _ELSEWHERE = ("UTC", 0), ("Pacific/Chatham", 403 * 86_400 + 19_043)
# They live for seconds, so a quick start counts for more than peak speed.
_BRIEF = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xshare:auto",
)
_WORKER = (
    "-Xmx1g",
    "-XX:+DisplayVMOutputToStderr",
    "-XX:-OmitStackTraceInFastThrow",
    "-Dfile.encoding=UTF-8",
    "-Djava.awt.headless=true",
)
_SECONDS_TO_COMPILE = 600
_SECONDS_TO_WARM_UP = 10  # Mockito and Spring take them in the first test that uses them
_ERROR = re.compile(r"^(?:e: )?(?:file://)?(\S.*?\.(?:java|kt)):(\d+):(?:\d+:?)? (?:error: )(.*)", re.MULTILINE)


class Compiled(NamedTuple):
    """Files that stand in for the project's."""

    files: Mapping[str, bytes] = {}
    folders: tuple[str, ...] = ()
    errors: tuple[tuple[str, int, str], ...] = ()  # each with its path and line


class Ran(Attempt, frozen=True):
    seen: list[tuple[str, int, Value]] = []  # noqa: RUF012


class Lab:
    """Any thread may use it."""

    def __init__(self, project: JvmProject, sandbox: Sandbox, variables: Mapping[str, str] = {}) -> None:
        """The `variables` are for its workers."""
        self.project, self.sandbox, self._variables, build = project, sandbox, variables, project.build
        self._bin = build.java_home / "bin"
        self._copies = {
            folder: str(shutil.copytree(folder, sandbox.base / "built" / str(at)))
            for at, folder in enumerate(build.folders)
        }
        tools = [jar for wanted, jars in build.tools.items() if "junit" in wanted for jar in jars]
        self._libraries = [*build.libraries, *tools, str(runtime.ADAPTERS)]
        self._visible = [
            build.java_home,
            runtime.AGENT.parent,
            *map(Path, [*build.libraries, *(jar for jars in build.tools.values() for jar in jars)]),
        ]
        self._settings = sandbox.base / "worker.json"
        settings = {
            "classes": list(self._copies.values()),
            "sources": source_index(project.root, project.sources)[0],
            "secret_names": project.settings.privacy.secret_names,
            "sandbox": str(sandbox.base),
            "is_contained": sandbox.kind is not None,
        }
        self._settings.write_bytes(msgspec.json.encode(settings))
        self._here, self._elsewhere = (Workers(partial(self._start, *place)) for place in (_HERE, _ELSEWHERE))

    def close(self) -> None:
        self._here.close()
        self._elsewhere.close()

    def ask(self, request: dict[str, Any], answer: type[T], elsewhere: bool = False) -> T:
        workers = self._elsewhere if elsewhere else self._here
        return workers.ask({"seconds": self.project.settings.generate.timeout} | request, answer)

    def describe(self, name: str) -> ClassFile | None:
        return self.ask({"do": "describe", "name": name}, ClassFile | None)  # type: ignore[arg-type]

    def test(
        self, id: str, seconds: float, compiled: Compiled | None = None, is_generated: bool = False
    ) -> dict[str, Any]:
        """How a worker is told of a compiled test."""
        path, _, name = id.partition("::")
        owner, _, method = name.rpartition(".")
        package = outline_of(path, (compiled.files.get(path) if compiled else None) or self.project.read(path)).package
        own = f"{package}.{owner.replace('.', '$')}".lstrip(".")
        return {
            "id": id,
            "class": own,
            "method": method.partition("#")[0],
            "seconds": seconds,
            "is_generated": is_generated,
        }

    def run(
        self,
        tests: Lineup,
        broken: Break | None = None,
        compiled: Compiled | None = None,
        elsewhere: bool = False,
        **options: bool,
    ) -> Ran:
        """Under the project's JUnit, in this order, and under a break until one fails."""
        listed = [
            self.test(id, seconds + _SECONDS_TO_WARM_UP, compiled, options.get("are_generated", False))
            for id, seconds in tests
        ]
        request = {
            "do": "tests",
            "tests": listed,
            "break": broken,
            "overlay": compiled.folders if compiled else (),
            **options,
        }
        return self.ask(request, Ran, elsewhere)

    def compile(self, files: Mapping[str, bytes]) -> Compiled:
        """Once for each module and language. A file of another kind is a resource."""
        groups: dict[tuple[Module, bool], list[str]] = defaultdict(list)
        base = Path(tempfile.mkdtemp(dir=self.sandbox.base))
        (out := base / "classes").mkdir()
        for path, content in files.items():
            file = base / "sources" / path if SOURCE.search(path) else out / path.partition("/resources/")[2]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            if SOURCE.search(path):
                groups[self.project.build.module_of(path), path.endswith(".kt")].append(str(file))
        errors = []
        for (module, is_kotlin), sources in groups.items():
            entries = [str(out), *(self._copies.get(each, each) for each in self.project.build.class_path(module))]
            command = [
                *(self._kotlinc if is_kotlin else self._javac)(module),
                "-cp",
                os.pathsep.join(entries),
                "-d",
                str(out),
                *sources,
            ]
            status, said = self._output(command)
            found = [
                (re.sub(r".*?\bsources/", "", file, count=1), int(line), text)
                for file, line, text in _ERROR.findall(said.replace(str(base), ""))
            ]
            if status and not found:
                raise TestcarveError(
                    f"the compiler stopped in the sandbox; run `testcarve doctor`. It said:\n{said[-800:]}"
                )
            errors += found
        return Compiled(files, (str(out),), tuple(errors))

    def _javac(self, module: Module) -> list[str]:
        if not shutil.which("javac", path=self._bin):
            raise UsageError(f"the Java at {self._bin.parent} has no compiler; set JAVA_HOME to a JDK")
        has_modules = (self._bin.parent / "lib" / "modules").exists()
        release = ["--release", str(self.project.build.release(module))] if has_modules else []
        return [
            str(self._bin / "javac"),
            *(f"-J{each}" for each in _BRIEF),
            "-J-Duser.language=en",
            "-g",
            "-nowarn",
            "-parameters",
            "-encoding",
            "UTF-8",
            "-Xmaxerrs",
            "9999",
            *release,
        ]

    def _kotlinc(self, module: Module) -> list[str]:
        build = self.project.build
        compiler = os.pathsep.join(jar for wanted, jars in build.tools.items() if "kotlin" in wanted for jar in jars)
        friends = ",".join(self._copies[each] for each in (*module.main, *module.tests) if each in self._copies)
        target = "1.8" if build.release(module) <= 8 else str(build.release(module))
        options = [
            "-no-stdlib",
            "-no-reflect",
            "-nowarn",
            "-jvm-target",
            target,
            f"-Xfriend-paths={friends}",
            "-module-name",
            "carved",
        ]
        return [
            str(self._bin / "java"),
            *_BRIEF,
            f"-Djava.io.tmpdir={self.sandbox.temp}",
            f"-Duser.home={self.sandbox.home}",
            "-cp",
            compiler,
            "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler",
            *options,
        ]

    def _output(self, command: Sequence[str]) -> tuple[int, str]:
        process = self.sandbox.popen(command, {}, self._visible, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            said = process.communicate(timeout=_SECONDS_TO_COMPILE)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            raise TestcarveError("the compiler did not end in the sandbox; name a smaller TARGET") from None
        finally:
            self.sandbox.stop(process)
        return process.returncode, said

    def _start(self, zone: str, shift: int, **pipes: Any) -> subprocess.Popen[bytes]:
        """A mock library would start a process to attach its own agent, which the sandbox forbids."""
        agents = [f"-javaagent:{jar}" for jar in self._libraries if version_of("byte-buddy-agent", [jar])][:1]
        places = (
            f"-Djava.io.tmpdir={self.sandbox.temp}",
            f"-Duser.home={self.sandbox.home}",
            f"-Dtestcarve.shift={shift}",
        )
        options = [*_BRIEF, *_WORKER, *places, runtime.agent_option("confine", self._settings), *agents]
        command = [
            str(self._bin / "java"),
            *options,
            "-cp",
            os.pathsep.join(self._libraries),
            "testcarve.worker.Worker",
            str(self._settings),
        ]
        return self.sandbox.popen(command, {"TZ": zone, **self._variables}, self._visible, **pipes)
