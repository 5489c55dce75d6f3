"""The settings, and where they come from. docs/settings.md describes each one."""

import os
import tomllib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal

import msgspec
import msgspec.inspect
import platformdirs

from testcarve.model.errors import UsageError

ProviderName = Literal["anthropic", "openai", "azure", "local", "editor"]

_Count = Annotated[int, msgspec.Meta(ge=1)]
_Text = Annotated[str, msgspec.Meta(min_length=1)]
_Package = Annotated[str, msgspec.Meta(pattern=r"^[^\W\d]\w*(\.[^\W\d]\w*)*$")]
_TypeName = Annotated[str, msgspec.Meta(pattern=r"^[\w.]+:[\w.]+$")]


class RecordSettings(msgspec.Struct, frozen=True):
    include: tuple[_Text, ...] = ()
    exclude: tuple[_Text, ...] = ()
    max_events: _Count = 50_000
    max_counted_calls: _Count = 1_000_000
    max_megabytes: _Count = 50
    max_age_days: _Count = 30
    max_store_megabytes: _Count = 500


class PrivacySettings(msgspec.Struct, frozen=True):
    secret_names: tuple[_Text, ...] = ()
    replace_personal: bool = False
    local_only: bool = True


class GenerateSettings(msgspec.Struct, frozen=True):
    framework: Literal["auto", "pytest", "unittest", "junit5", "junit4"] = "auto"
    mocks: Literal["auto", "unittest.mock", "pytest-mock", "mockk", "mockito-kotlin"] = "auto"
    test_dir: _Text | None = None
    package: _Package | None = None
    max_faults: _Count = 1500
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 20.0
    sandbox: Literal["auto", "require", "off"] = "auto"
    fork: bool = True
    spellings: dict[_TypeName, _Text] = {}
    python: _Text | None = None


class SuiteSettings(msgspec.Struct, frozen=True):
    runner: Literal[
        "auto", "pytest", "unittest", "django", "vitest", "jest", "mocha", "node:test", "maven", "gradle"
    ] = "auto"
    timeout: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 0.0
    max_runs: _Count = 1000


class AiSettings(msgspec.Struct, frozen=True):
    provider: ProviderName | None = None
    model: _Text | None = None
    base_url: _Text | None = None
    allow_execution_data: bool = False
    max_rounds: Annotated[int, msgspec.Meta(ge=1, le=10)] = 3
    max_tokens: _Count = 8000
    max_prompt: _Count = 60_000
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 120.0
    embedding_model: _Text = "Xenova/all-MiniLM-L6-v2"


class Settings(msgspec.Struct, frozen=True):
    record: RecordSettings = RecordSettings()
    privacy: PrivacySettings = PrivacySettings()
    generate: GenerateSettings = GenerateSettings()
    test: SuiteSettings = SuiteSettings()
    ai: AiSettings = AiSettings()


_TYPES: dict[str, Any] = {
    f"{section.name}.{field.name}": field.type
    for section in msgspec.structs.fields(Settings)
    for field in msgspec.structs.fields(section.type)
}
_PROJECT_PATHS = ("generate.test_dir",)
_EXPECTED = {"generate.package": "a package, such as com.example.tests"}
_GLOBS = ("record.include", "record.exclude")
# A cloned repository must not be able to undo these choices of the user.
_SAFEGUARDS = {"generate.sandbox": "require", "privacy.replace_personal": True}
# Nor may it make these: each with the value that is the user's alone to give, and how a file spells it.
_GATES = {
    "generate.sandbox": ("off", '"off"'),
    "ai.allow_execution_data": (True, "true"),
    "privacy.local_only": (False, "false"),
}
# Nor give these any value: they say where a prompt goes, and what it may cost.
_USERS_OWN = {key for key in _TYPES if key.startswith("ai.")} - _GATES.keys()
_SWITCHES = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}


def load_settings(root: Path, environ: Mapping[str, str] = os.environ) -> Settings:
    """Merge the user's config, pyproject.toml, testcarve.toml and the environment. The later source wins."""
    user_file = user_settings_file(environ)
    users = dict(_from_file(root, user_file))
    layers = [users]
    for path in (root / "pyproject.toml", root / "testcarve.toml"):
        layer = dict(_from_file(root, path))
        for key, (value, spelt) in _GATES.items():
            if layer.get(key) == value and path != user_file:
                raise UsageError(
                    f"{path}: a project cannot set {key} to {spelt}; "
                    f"remove it, and set it in {user_file} or as {_variable(key)}={str(value).lower()}"
                )
        for key in sorted(_USERS_OWN & layer.keys()) if path != user_file else ():
            raise UsageError(
                f"{path}: a project cannot set {key}; remove it, and set it in {user_file} or as {_variable(key)}"
            )
        layers += layer, {key: safe for key, safe in _SAFEGUARDS.items() if users.get(key) == safe}
    layers.append(dict(_from_environment(root, environ)))

    merged = {key: value for layer in layers for key, value in layer.items()}
    names = (name for layer in layers for name in layer.get("privacy.secret_names", ()))
    merged["privacy.secret_names"] = tuple(dict.fromkeys(names))
    sections: dict[str, dict[str, Any]] = {}
    for key, value in merged.items():
        section, _, name = key.partition(".")
        sections.setdefault(section, {})[name] = value
    return msgspec.convert(sections, Settings)


def user_settings_file(environ: Mapping[str, str] = os.environ) -> Path:
    """Where the user's own settings are, whether or not the file exists."""
    base = environ.get("XDG_CONFIG_HOME", "")
    folder = Path(base, "testcarve") if os.path.isabs(base) else platformdirs.user_config_path("testcarve", False)
    return folder / "testcarve.toml"


def _from_file(root: Path, path: Path) -> Iterator[tuple[str, Any]]:
    table = _read_toml(path)
    if path.name == "pyproject.toml":
        tools = table.get("tool")
        table = tools.get("testcarve", {}) if isinstance(tools, dict) else {}
        if not isinstance(table, dict):
            raise UsageError(f"{path}: tool.testcarve must be a table; write sections such as [tool.testcarve.record]")
    elif "tool" in table:
        raise UsageError(f"{path}: tool.testcarve belongs in pyproject.toml; here, write sections such as [record]")
    for section, entries in table.items():
        if section not in Settings.__struct_fields__:
            known = Settings.__struct_fields__ if isinstance(entries, dict) else _TYPES
            raise _unknown(path, section, known)
        if not isinstance(entries, dict):
            raise UsageError(f"{path}: {section} must be a table; put its settings under a [{section}] heading")
        for name, value in entries.items():
            key = f"{section}.{name}"
            if key not in _TYPES:
                raise _unknown(path, key, _TYPES)
            yield key, _checked(root, str(path), key, value)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}); make it a readable file, or remove it") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: is not valid TOML: {error}; correct that line") from error


def _unknown(path: Path, key: str, known: Iterable[str]) -> UsageError:
    import difflib

    section = key.partition(".")[0]
    names = {each: each.rpartition(".")[2] for each in known}
    close = difflib.get_close_matches(key.rpartition(".")[2].lower(), names.values(), n=1)
    nearby = [each for each in names if each.startswith(f"{section}.")]
    meant = [each for each in nearby if names[each] in close] or [each for each in names if names[each] in close]
    fix = f"did you mean {' or '.join(meant)}?" if meant else f"remove it, or use one of {', '.join(nearby or names)}"
    return UsageError(f"{path}: unknown setting {key}; {fix}")


def _variable(key: str) -> str:
    return "TESTCARVE_" + key.replace(".", "_").upper()


def _from_environment(root: Path, environ: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    for key, annotation in _TYPES.items():
        variable = _variable(key)
        if text := environ.get(variable, "").strip():
            yield key, _checked(root, variable, key, _parse(text, msgspec.inspect.type_info(annotation)))


def _parse(text: str, kind: msgspec.inspect.Type) -> object:
    """A variable's text as the setting's type. What does not parse stays text, for `_checked` to refuse."""
    try:
        match kind:
            case msgspec.inspect.VarTupleType():
                return [item.strip() for item in text.split(",") if item.strip()]
            case msgspec.inspect.BoolType():
                return _SWITCHES.get(text.lower(), text)
            case msgspec.inspect.IntType():
                return int(text)
            case msgspec.inspect.FloatType():
                return float(text)
    except ValueError:
        pass
    return text


def _checked(root: Path, source: str, key: str, value: object) -> Any:
    try:
        checked = msgspec.convert(value, _TYPES[key])
    except (msgspec.ValidationError, UnicodeError) as error:
        expected = _EXPECTED.get(key) or _describe(msgspec.inspect.type_info(_TYPES[key]))
        raise UsageError(f"{source}: {key} cannot be {value!r}; set it to {expected}") from error
    if key in _PROJECT_PATHS and not Path(os.path.abspath(root / checked)).is_relative_to(os.path.abspath(root)):
        raise UsageError(f"{source}: {key} cannot be {value!r}; set it to a path inside the project")
    if key == "generate.spellings":
        for name, template in checked.items():
            if fault := _template_fault(template):
                raise UsageError(f"{source}: {key}: {template!r} for {name} {fault}")
    if key in _GLOBS:
        from testcarve.project.globs import compile_globs

        try:
            compile_globs(checked)
        except UsageError as error:
            raise UsageError(f"{source}: {key}: {error}") from error
    return checked


def _template_fault(text: str) -> str | None:
    """What is wrong with a spelling, and the fix."""
    malformed = "is malformed; put only field names in braces"
    try:
        parts = list(Formatter().parse(text))
    except ValueError:
        return malformed
    if not all(field is None or (field.isidentifier() and not spec) for _, field, spec, _ in parts):
        return malformed
    code = "".join(literal + ("_" if field else "") for literal, field, _, _ in parts).strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            for use in (code, f"[{code}]"):  # A comment would swallow the rest of a test's line.
                compile(use, "spelling", "eval", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return (
            f"is no Python expression ({getattr(error, 'msg', error)}); write one such as Money.from_cents({{_cents}})"
        )
    return None


def _describe(kind: msgspec.inspect.Type) -> str:
    match kind:
        case msgspec.inspect.VarTupleType():
            return 'a list of globs, such as ["a*", "b"]'
        case msgspec.inspect.BoolType():
            return "true or false"
        case msgspec.inspect.IntType():
            return f"a whole number, {kind.ge} {'or more' if kind.le is None else f'to {kind.le}'}"
        case msgspec.inspect.UnionType() if isinstance(kind.types[0], msgspec.inspect.LiteralType):
            return _describe(kind.types[0])
        case msgspec.inspect.FloatType():
            return f"a number {'from 0' if kind.gt is None else f'above {kind.gt:g} and'} up to {kind.le:g}"
        case msgspec.inspect.LiteralType():
            return "one of " + ", ".join(f'"{choice}"' for choice in kind.values)
        case msgspec.inspect.DictType():
            return 'a table such as { "shop.cart:Money" = "Money.from_cents({_cents})" }'
    return "a path, as a string"
