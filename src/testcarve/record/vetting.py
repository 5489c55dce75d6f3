"""Holds a record from elsewhere to what a recorder could have written, so that it cannot name code to run."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from testcarve.record.mapping import Record
from testcarve.record.unpacking import RefusedError, leads_outside

_RECORDED = {
    *("number", "text", "bytes", "items", "table", "known", "same", "member", "named"),
    *("instance", "foreign", "closure", "bound", "error", "cut"),
}
_NAMED_BY = {"named": "name", "member": "type", "instance": "type", "error": "type", "foreign": "type"}
_LOADS_CODE = re.compile(
    r"(?:LD_|DYLD_|PYTHON|PYTEST_|TESTCARVE_|GIT_).*|PATH|ENV|BASH_ENV|BROWSER|NODE_(OPTIONS|PATH)"
)
_HARMLESS_ENV = re.compile(r"[\w-]*")  # ENV=production, as opposed to a shell's start-up file
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_DEFINES = re.compile(
    r"\s*(?:CREATE\s+(?:UNIQUE\s+|VIRTUAL\s+)?(?:TABLE|INDEX|VIEW|TYPE|TRIGGER)|ALTER\s+TABLE)\b", re.I
)
_TRIGGER_STEP = re.compile(r";\s*(?=INSERT\b|UPDATE\b|DELETE\b|REPLACE\b|SELECT\b|END\b)", re.IGNORECASE)
_REACHES_OUT = re.compile(
    r";\s*(?:ATTACH|COPY|VACUUM|PRAGMA|DO|LOAD|CALL|CREATE|ALTER|DROP|SET)\b"
    r"""|\b(?:load_extension|writefile|readfile|lo_import|lo_export|dblink\w*|query_to_xml\w*|pg_(?:read|ls|file)_\w+)"?\s*\(""",
    re.IGNORECASE,
)


class Rules(NamedTuple):
    """What a language's recorder writes."""

    name: re.Pattern[str]
    dotted: re.Pattern[str]  # the target of an effect
    is_identifier: Callable[[str], bool]
    modules: Callable[[Record], Collection[str]]  # the names that a source may have run under
    runs_on_import: re.Pattern[str]  # verifying imports each module that a recording names
    runs_things: re.Pattern[str]  # these start programs, load code or open files as they are made
    plainest: Mapping[str, str]  # the type that takes the place of a foreign object's or an error's
    separator: str = "::"  # after a path, in whatever names a part of that file


class Vetter:
    def __init__(self, files: Collection[str], sources: Collection[Record], rules: Rules) -> None:
        """`files` are the project's, and `sources` the records of those that the process loaded."""
        self.notices: dict[str, None] = {}
        self._files, self._rules = files, rules
        self._own = {source["module"] for source in sources if source["path"] in files}

    def record(self, record: Record) -> Record | None:
        """It has the fields of its kind. None if it is to be left out."""
        kind = record["r"]
        if kind == "source":
            return self._source(record)
        if kind == "setup":
            self._path(record["path"])
        if kind == "symbol":
            self._path(record["id"].partition("::")[0])
            self._identifiers(parameter["name"] for parameter in record.get("parameters", ()))
            if self._name(record["name"]).partition(":")[0] not in self._own:
                return None
        elif kind == "type":
            return self._type(record)
        elif kind == "schema":
            self._statements(record["statements"])
        elif kind == "request":
            self._service(record)
        elif kind == "call":
            record["effects"] = list(filter(self._is_harmless, record.get("effects", ())))
        elif kind in ("setup", "effect") and not self._is_harmless(record["effect"]):
            return None
        return self._values(record)  # type: ignore[no-any-return]

    def _source(self, source: Record) -> Record | None:
        self._path(source.get("import_root", ""))
        if (path := self._path(source["path"])) not in self._files:
            return None
        if source["module"] not in self._rules.modules(source):
            self.notices[f"{path} was left out, as it ran under the name of another module"] = None
            self._own.discard(source["module"])
            return None
        return source

    def _type(self, record: Record) -> Record | None:
        if not self._is_safe(record["name"]):
            return None
        if record["origin"] == "outside":  # a test would declare it
            self._identifiers(record.get("fields", ()))
        record["bases"] = list(filter(self._is_safe, record.get("bases", ())))
        return self._values(record)  # type: ignore[no-any-return]

    def _service(self, request: Record) -> None:
        if request.get("handler") and not self._is_safe(request["handler"]):
            request["handler"] = ""
        settings = request["service"].get("settings")
        if settings and not any(f"/{f}".endswith(_endings(settings)) for f in self._files):
            raise RefusedError(f"it names {settings!r} as the service's settings, which is no module of this project")

    def _is_harmless(self, effect: Record) -> bool:
        kind, target, via = effect["kind"], effect.get("target", ""), effect.get("via", "")
        if kind == "file":
            for path in filter(None, (target, via)):
                if not path.startswith("/") or ".." in path.split("/"):
                    raise RefusedError(f"it has a file at {path!r}, which leads outside its folder")
        elif kind == "environment":
            is_label = target == "ENV" and _HARMLESS_ENV.fullmatch(str(effect.get("answer")))
            if _LOADS_CODE.fullmatch(target) and not is_label:
                self.notices[f"the value of {target} was left out, as it could choose code to run"] = None
                return False
        else:
            for dotted in (target, via, effect.get("member", "")):
                if not self._rules.dotted.fullmatch(dotted) or (dotted == target and self._runs_on_import(dotted)):
                    raise RefusedError(f"it has an effect on {dotted!r}, which no recorder writes")
        return True

    def _values(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._values(part) for part in value]
        if not isinstance(value, dict):
            return value
        if isinstance(kind := value.get("t"), str):
            if kind not in _RECORDED:
                raise RefusedError(f"it has a value of the kind {kind!r}, which no recorder writes")
            if kind == "known" and value.get("kind") == "database":
                self._statements([*value.get("args", ()), {}][0])
            if kind == "instance" and value.get("name") and not self._is_safe(value["name"]):
                value = value | {"name": None}
            name = value.get(_NAMED_BY.get(kind, ""))
            if isinstance(name, str) and not self._is_safe(name, may_be_made=kind not in ("foreign", "error")):
                self.notices[f"values that name {name[:80]} were left out, as it could run code"] = None
                if kind in ("foreign", "error"):
                    return {"t": kind, "id": value.get("id", 0), "type": self._rules.plainest[kind]}
                return {"t": "cut", "reason": "not trusted"}
        elif isinstance(value.get("state"), list):
            value = value | {"state": [pair for pair in value["state"] if self._is_own(pair[0])]}
        return {name: self._values(part) for name, part in value.items()}

    def _is_own(self, name: str) -> bool:
        return name.partition(":")[0] in self._own

    def _is_safe(self, name: str, may_be_made: bool = True) -> bool:
        if not self._rules.name.fullmatch(name):
            return False
        return self._is_own(name) or not (
            self._runs_on_import(name) or (may_be_made and self._rules.runs_things.match(name))
        )

    def _runs_on_import(self, name: str) -> bool:
        return bool(self._rules.runs_on_import.match(name)) and not name.startswith(
            tuple(f"{own}." for own in self._own)
        )

    def _name(self, name: str) -> str:
        if not self._rules.name.fullmatch(name):
            raise RefusedError(f"it has {name[:80]!r} in the place of a name")
        return name

    def _identifiers(self, names: Any) -> None:
        for name in (name for name in names if not self._rules.is_identifier(name)):
            raise RefusedError(f"it has {name[:80]!r} in the place of a name")

    def _path(self, path: str) -> str:
        if leads_outside(path):
            raise RefusedError(f"it names the file {path!r}, which lies outside the project")
        return path

    def _statements(self, statements: Any) -> None:
        """Each defines one thing. As dialects differ on what is quoted, the worst words are looked for everywhere."""
        for text in statements.get("items", ()) if isinstance(statements, dict) else statements:
            if isinstance(text, dict) and text.get("t") == "cut":
                continue
            bare = _QUOTED.sub(" ", str(text)).rstrip("; \n")
            if re.match(r"\s*CREATE\s+TRIGGER\b", bare, re.IGNORECASE):
                bare = _TRIGGER_STEP.sub(" ", bare)
            uncommented = re.sub(r"--[^\n]*|/\*.*?\*/", " ", str(text), flags=re.DOTALL)
            if not _DEFINES.match(bare) or ";" in bare or any(map(_REACHES_OUT.search, (str(text), uncommented))):
                raise RefusedError(f"a database's schema has {str(text)[:80]!r}, which does more than define a table")


def _endings(module: str) -> tuple[str, str]:
    stem = module.replace(".", "/")
    return f"/{stem}.py", f"/{stem}/__init__.py"
