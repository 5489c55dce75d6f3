"""Work out which folders a project imports from, and which of them its test runner already knows."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from testcarve.languages.python.interpreter import Interpreter
from testcarve.languages.python.tool_settings import ToolSettings

_ROOT_SETTINGS = (
    "setuptools.packages.find.where",
    "hatch.build.sources",
    "hatch.build.dev-mode-dirs",
    "hatch.build.targets.wheel.sources",
    "pdm.build.package-dir",
    "maturin.python-source",
    "uv.build-backend.module-root",
)
_PACKAGE_SETTINGS = ("hatch.build.packages", "hatch.build.targets.wheel.packages", "scikit-build.wheel.packages")
_SETUP_PY_ROOT = re.compile(
    r"""(?:package_dir\s*=\s*\{\s*(?:""|'')\s*:|_packages\(\s*(?:where\s*=)?)\s*["'](.+?)["']"""
)


def relative_folder(root: Path, folder: str | Path) -> str | None:
    """`folder` as a posix path from the root, which is "" itself. None if it leads outside, by a symlink too."""
    real, real_root = Path(os.path.realpath(root / folder)), root.resolve()
    return "/".join(real.relative_to(real_root).parts) if real.is_relative_to(real_root) else None


def source_roots(
    root: Path, files: Collection[str], settings: ToolSettings, interpreter: Interpreter
) -> tuple[str, ...]:
    """The import roots that hold Python files, deepest first. The project's root is always the last."""
    named: list[str | Path] = [*_declared(settings), *settings.pytest_option("pythonpath"), *interpreter.editable_roots]
    if "src/__init__.py" not in files:
        named.append("src")
    sources = [file for file in files if file.endswith(".py")]
    found = [folder for folder in _inside(root, named) if any(file.startswith(f"{folder}/") for file in sources)]
    return (*sorted(found, key=lambda folder: -folder.count("/")), "")


def configured_roots(
    root: Path, settings: ToolSettings, interpreter: Interpreter, framework: str, test_dir: str
) -> tuple[str, ...]:
    """The import roots that a test in `test_dir` has with no help from us."""
    tests = root / test_dir
    loaded = [tests] if (tests / "__init__.py").is_file() else []
    named: list[str | Path] = []
    if framework == "pytest":
        named += settings.pytest_option("pythonpath")
        loaded += [folder for folder in (tests, *tests.parents) if (folder / "conftest.py").is_file()]
        if re.search(r"--import-mode[= ]importlib", " ".join(settings.pytest_option("addopts"))):
            loaded = []  # In this mode pytest leaves sys.path alone.
    for folder in loaded:
        named += [above for above in (folder, *folder.parents) if not (above / "__init__.py").is_file()][:1]
    return tuple(_inside(root, [*named, *interpreter.editable_roots]))


def _inside(root: Path, folders: Iterable[str | Path]) -> list[str]:
    relative = dict.fromkeys(relative_folder(root, folder) for folder in folders)
    return [folder for folder in relative if folder is not None]


def _declared(settings: ToolSettings) -> Iterator[str]:
    """The import roots that the build settings name."""

    def tool(dotted: str) -> object:
        return settings.get("pyproject.toml", "tool", *dotted.split("."))

    for name in _ROOT_SETTINGS:
        yield from _strings(tool(name))
    for name in _PACKAGE_SETTINGS:
        yield from (posixpath.dirname(package.rstrip("/")) for package in _strings(tool(name)))
    if isinstance(packages := tool("poetry.packages"), list):
        yield from (str(package.get("from", "")) for package in packages if isinstance(package, dict))
    yield from (settings.get("setup.cfg", "options.packages.find", "where") or "").split()
    yield from _SETUP_PY_ROOT.findall(settings.text("setup.py"))

    package_dirs = re.findall(r"([\w.]*) *= *([^\s,]+)", settings.get("setup.cfg", "options", "package_dir") or "")
    if isinstance(table := tool("setuptools.package-dir"), dict):
        package_dirs += table.items()
    for package, folder in package_dirs:
        path, tail = f"/{folder}".rstrip("/"), f"/{package.replace('.', '/')}".rstrip("/")
        if path.endswith(tail):
            yield path.removesuffix(tail)[1:]


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list | dict) else [value]
    return [item for item in items if isinstance(item, str)]
