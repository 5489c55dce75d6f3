"""The compiled project. The build tool is asked again only when a file that it reads or writes has changed."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from testcarve.languages.jvm import runtime
from testcarve.languages.jvm.building import gradle, maven
from testcarve.languages.jvm.building._protocol import Module, Tool
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.store import Store

TOOLS: dict[str, Tool] = {"maven": maven, "gradle": gradle}
_FIRST_MAJOR = 44


class Build(msgspec.Struct, frozen=True):
    stamp: str = ""
    modules: tuple[Module, ...] = ()
    tools: dict[str, list[str]] = {}  # the jars that testcarve itself needs, by their coordinates

    @property
    def java_home(self) -> Path:
        named = next(filter(None, (module.java_home for module in self.modules)), None)
        return Path(named) if named else runtime.java_home()

    @property
    def folders(self) -> list[str]:
        """Those of all the classes, the tests' last."""
        found = (*(f for each in self.modules for f in each.main), *(f for each in self.modules for f in each.tests))
        return list(filter(os.path.isdir, found))

    @property
    def libraries(self) -> list[str]:
        return list(dict.fromkeys(jar for module in self.modules for jar in module.path if not self._maker(jar)))

    def module_of(self, path: str) -> Module:
        around = [each for each in self.modules if each.folder == "." or path.startswith(f"{each.folder}/")]
        return max(around or self.modules, key=lambda module: len(module.folder.strip(".")))

    def release(self, module: Module) -> int:
        """The version of Java that it is compiled for, which a class file has at its start."""
        files = (file for folder in (*module.main, *self.folders) for file in Path(folder).rglob("*.class"))
        file = next((file for file in files if file.name != "module-info.class"), None)
        return max(int.from_bytes(file.read_bytes()[6:8]) - _FIRST_MAJOR, 8) if file else 8

    def class_path(self, module: Module) -> list[str]:
        """Another module's classes stand for its jar."""
        others = (part for entry in module.path for part in self._maker(entry) or [entry])
        return list(filter(os.path.exists, dict.fromkeys([*module.tests, *module.main, *others])))

    def _maker(self, entry: str) -> tuple[str, ...]:
        """The classes of the module that makes this entry of a class path, if one does."""
        for module in self.modules:
            if module.main and Path(entry).is_relative_to(os.path.commonpath([*module.main, *module.tests])):
                return (entry,) if os.path.isdir(entry) else module.main
        return ()


def version_of(artifact: str, jars: Iterable[str]) -> str | None:
    found = (re.fullmatch(rf"{artifact}-(\d[\w.-]*)\.jar", os.path.basename(jar)) for jar in jars)
    return next((each[1] for each in found if each), None)


def built(root: Path, tool: Tool, files: Sequence[str]) -> Build:
    """It compiles in the project itself, as the user's own build would."""
    with Store.open(root) as store:
        file = store.cache_folder / "jvm-build.json"
    known = Build()
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(file.read_bytes(), type=Build)
    if known.modules and known.stamp == _stamp(root, files, known):
        return known
    build = Build("", tuple(tool.modules(root)))
    if not build.folders:
        raise UsageError(f"{tool.NAME} compiled no class of the project; only its usual folders for output are known")
    tools = {}
    for wanted in map(" ".join, filter(None, (_launcher(build.libraries), _kotlin_compiler(build.libraries, files)))):
        kept = known.tools.get(wanted)
        tools[wanted] = kept if kept and all(map(os.path.exists, kept)) else tool.resolve(root, wanted.split())
    build = Build(_stamp(root, files, build), build.modules, tools)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(msgspec.json.encode(build))
    return build


def _launcher(jars: Sequence[str]) -> list[str]:
    """Maven adds these by itself when it runs tests, so a project seldom has them."""
    platform, jupiter = (version_of(each, jars) for each in ("junit-platform-commons", "junit-jupiter-api"))
    wanted = {"org.junit.platform:junit-platform-launcher": platform, "org.junit.jupiter:junit-jupiter-engine": jupiter}
    return [f"{name}:{it}" for name, it in wanted.items() if it and not version_of(name.partition(":")[2], jars)]


def _kotlin_compiler(jars: Sequence[str], files: Sequence[str]) -> list[str]:
    version = version_of("kotlin-stdlib", jars) if any(path.endswith(".kt") for path in files) else None
    return [f"org.jetbrains.kotlin:kotlin-compiler-embeddable:{version}"] if version else []


def _stamp(root: Path, files: Sequence[str], build: Build) -> str:
    made = (os.path.join(at, name) for folder in build.folders for at, _, names in os.walk(folder) for name in names)
    stamps: list[object] = [os.environ.get("JAVA_HOME")]
    for path in (*(os.path.join(root, each) for each in files), *sorted(made), *build.libraries):
        with suppress(OSError):
            stamps.append((path, (found := os.stat(path)).st_size, found.st_mtime_ns))
    return content_digest(ascii(stamps).encode())
