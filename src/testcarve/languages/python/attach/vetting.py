"""Holds a record from elsewhere to what a recorder could have written, so that it cannot name code to run."""

import posixpath
import re
from collections.abc import Collection
from typing import Any

from testcarve.record.mapping import Record
from testcarve.record.unpacking import RefusedError, leads_outside

_RECORDED = {
    *("number", "text", "bytes", "items", "table", "known", "same", "member", "named"),
    *("instance", "foreign", "closure", "bound", "error", "cut"),
}
_NAMED_BY = {"named": "name", "member": "type", "instance": "type", "error": "type", "foreign": "type"}
_PLAINEST = {"foreign": "object", "error": "Exception"}
_NAME = re.compile(r"[\w.-]*:[\w.<>\[\], |#]*")
_DOTTED = re.compile(r"[\w.-]*")
# Importing these runs a program. Verifying imports each module that a recording names.
_RUNS_ON_IMPORT = re.compile(r"(?:antigravity|this|idlelib|turtledemo|test|__hello__|__phello__)\b|.+\.__main__\b")
# Classes of these start programs, load code or open files as they are made.
_RUNS_THINGS = re.compile(
    r"_?(?:subprocess|multiprocessing|concurrent|ctypes|code|pdb|bdb|pickle|shelve|importlib|frozen_importlib|runpy"
    r"|os|posix|pty|webbrowser|timeit|cProfile|profile|trace|doctest|unittest|venv|zipimport|io|pyio|socket)\b"
    r"|types:(?:Code|Function|Lambda)Type|builtins:(?:code|function)$"
)
_LOADS_CODE = re.compile(r"(?:LD_|DYLD_|PYTHON|PYTEST_|TESTCARVE_|GIT_).*|PATH|ENV|BASH_ENV|BROWSER|NODE_OPTIONS")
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


class Vetter:
    def __init__(self, files: Collection[str], sources: Collection[Record]) -> None:
        """`files` are the project's, and `sources` the records of those that the process loaded."""
        self.notices: dict[str, None] = {}
        self._files = files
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
        path, folder = self._path(source["path"]), self._path(source.get("import_root", ""))
        if path not in self._files:
            return None
        stem = posixpath.splitext(posixpath.relpath(path, folder or "."))[0].removesuffix("/__init__")
        if source["module"] not in (stem.replace("/", "."), stem):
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
                if not _DOTTED.fullmatch(dotted) or (dotted == target and self._runs_on_import(dotted)):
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
                    return {"t": kind, "id": value.get("id", 0), "type": "builtins:" + _PLAINEST[kind]}
                return {"t": "cut", "reason": "not trusted"}
        elif isinstance(value.get("state"), list):
            value = value | {"state": [pair for pair in value["state"] if self._is_own(pair[0])]}
        return {name: self._values(part) for name, part in value.items()}

    def _is_own(self, name: str) -> bool:
        return name.partition(":")[0] in self._own

    def _is_safe(self, name: str, may_be_made: bool = True) -> bool:
        if not _NAME.fullmatch(name):
            return False
        return self._is_own(name) or not (self._runs_on_import(name) or (may_be_made and _RUNS_THINGS.match(name)))

    def _runs_on_import(self, name: str) -> bool:
        return bool(_RUNS_ON_IMPORT.match(name)) and not name.startswith(tuple(f"{own}." for own in self._own))

    def _name(self, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise RefusedError(f"it has {name[:80]!r} in the place of a name")
        return name

    def _identifiers(self, names: Any) -> None:
        for name in (name for name in names if not name.isidentifier()):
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
