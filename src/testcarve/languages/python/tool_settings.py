"""Read what a project tells its other tools: pytest, its build backend, its formatter."""

import configparser
import shlex
import tomllib
from pathlib import Path
from typing import Any

from testcarve.model.errors import UsageError

_PYTEST_PLACES = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool", "pytest", "ini_options"),
    ("pyproject.toml", "tool", "pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)


class ToolSettings:
    """The TOML and INI files in a project's root, each parsed when first asked for."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._parsed: dict[str, dict[str, Any] | None] = {}

    def get(self, file: str, *keys: str) -> Any:
        """The value under `keys`, or None where the file or a key is missing."""
        if file not in self._parsed:
            self._parsed[file] = self._parse(file)
        value: Any = self._parsed[file]
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, file: str) -> str:
        """The file's text, empty if it is missing."""
        path = self._root / file
        try:
            return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}; check its permissions") from None

    def pytest_place(self) -> tuple[str, ...] | None:
        """The one file and section that pytest reads. A file named after pytest counts even when it is empty."""
        for file, *keys in _PYTEST_PLACES:
            if self.get(file, *(() if "pytest" in file else keys)) is not None:
                return (file, *keys)
        return None

    def pytest_option(self, name: str) -> list[str]:
        """The words of one of pytest's list options."""
        place = self.pytest_place()
        value = self.get(*place, name) if place else None
        if place is None or value is None:
            return []
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            return value
        if not isinstance(value, str):
            raise UsageError(f"{place[0]}: pytest's {name} is {value!r}; make it a list of strings")
        try:
            return shlex.split(value)
        except ValueError as error:
            raise UsageError(f"{place[0]}: pytest's {name} is malformed ({error}); correct it") from None

    def _parse(self, file: str) -> dict[str, Any] | None:
        if not (self._root / file).is_file():
            return None
        try:
            if file.endswith(".toml"):
                return tomllib.loads(self.text(file))
            parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
            parser.read_string(self.text(file), source=file)
        except (tomllib.TOMLDecodeError, configparser.Error) as error:
            raise UsageError(f"{file} is malformed: {' '.join(str(error).split())}; correct it") from None
        return {section: dict(parser[section]) for section in parser.sections()}
