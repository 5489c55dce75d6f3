"""Record on another machine: write the kit that goes there, and bring in what comes back."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from testcarve.languages.javascript import kit as node_kit
from testcarve.languages.javascript import launching as node
from testcarve.languages.jvm import kit as jvm_kit
from testcarve.languages.jvm import launching as jvm
from testcarve.languages.jvm.detecting import LANGUAGE as JVM
from testcarve.languages.kit import write_kit
from testcarve.languages.python import launching as python
from testcarve.languages.python.attach import kit as python_kit
from testcarve.model.errors import UsageError
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.model.trace import FORMAT, AnyRecord
from testcarve.project.files import project_files
from testcarve.project.settings import load_settings
from testcarve.record.bounds import is_in_bounds
from testcarve.record.mapping import PathMap, Record, moved_into
from testcarve.record.tally import Tally
from testcarve.record.trust import Trust, digest
from testcarve.record.unpacking import RefusedError, trace_files
from testcarve.record.vetting import Vetter
from testcarve.workflows.recording import Recorded, Run, keep_recording

_COUNTS = ".counts.jsonl"
_USUAL_NAME = re.compile(r"\d{1,10}-[0-9a-f]{6}")
_RULES = {node.LANGUAGE: node_kit.RULES, JVM: jvm_kit.RULES}
_check = msgspec.json.Decoder(AnyRecord).decode


def export_kit(root: Path, folder: Path, focus: Focus) -> list[tuple[str, ...]]:
    """Gives the commands that run it."""
    settings, when = load_settings(root), {"when": focus.when}
    of_python, of_node, of_jvm = (each.recorder_settings(root, settings, focus) for each in (python, node, jvm))
    parts, ways = dict[str, Path | bytes](), list[tuple[str, ...]]()
    if (
        (of_python["files"] and not of_jvm)
        or not (of_node or of_jvm)
        or any(p.endswith(".py") for p in of_python["files"])
    ):
        parts |= {**python_kit.files(), "settings.json": msgspec.json.encode(of_python | when)}
        ways.append(("python", str(folder / python_kit.RUNNER)))
    if of_node:
        parts |= {**node_kit.files(), node_kit.SETTINGS: msgspec.json.encode(of_node | when)}
        ways.append(("node", str(folder / node_kit.RUNNER)))
    if of_jvm:
        parts |= {**jvm_kit.FILES, jvm.SETTINGS: msgspec.json.encode(of_jvm | {"when": jvm.condition_of(focus)})}
        ways.append(("java", "-cp", str(folder / jvm_kit.RUNNER), "testcarve.Kit"))
    write_kit(folder, parts)
    return ways


def import_recording(root: Path, source: Path, mappings: Sequence[str]) -> Recorded:
    """It is brought in whole or not at all, but for lines that are damaged. `source` is only read."""
    settings, importer = load_settings(root), Importer(root, dict(map(_mapping, mappings)))

    def fill(variables: dict[str, str], tally: Tally) -> Run:
        try:
            files = dict(trace_files(source, settings.record.max_store_megabytes))
            importer.write(files, tally.folder)
        except RefusedError as error:
            raise UsageError(f"nothing was imported from {source}: {error}") from error
        why = "no function of the project was called there; see whether the kit's --root was the project's folder"
        return Run(None, 0, why, list(importer.notices))

    return keep_recording(root, settings, ["(imported)"], EVERYTHING, fill, awaits=False)


def _mapping(written: str) -> tuple[str, str]:
    remote, _, local = written.partition("=")
    if not (local and remote.startswith("/") and remote.strip("/")):
        raise UsageError(f"--map takes a folder of that machine and one of this, as in /app=., not {written!r}")
    return posixpath.normpath(remote), Path(local).expanduser().resolve().as_posix().rstrip("/")


class Importer:
    def __init__(self, root: Path, folders: dict[str, str]) -> None:
        self.notices: dict[str, None] = {}
        self._root, self._folders = root, folders
        self._files, self._trust = set(project_files(root)), Trust(root)
        self._loaded: dict[str, str] = {}  # files, with the remote root of each

    def write(self, files: dict[str, bytes], folder: Path) -> None:
        """No name of the recording's becomes one on this disk unless it has the recorder's form."""
        for number, name in enumerate(name for name in sorted(files) if not name.endswith(_COUNTS)):
            stem = posixpath.basename(name).removesuffix(".jsonl")
            if not _USUAL_NAME.fullmatch(stem) or (folder / f"{stem}.jsonl").exists():
                stem = f"imported-{number}"
            counts = name.removesuffix(".jsonl") + _COUNTS
            records = [*self._records(name, files[name]), *self._records(counts, files.get(counts, b""))]
            try:
                records = self._process(name, records)
            except (RecursionError, LookupError, TypeError, AttributeError) as error:  # in a field that we do not know
                raise RefusedError(f"{name} has a value of a form that no recorder writes") from error
            for suffix in (".jsonl", _COUNTS):
                if lines := [msgspec.json.encode(r) for r in records if (r["r"] == "counts") == (suffix == _COUNTS)]:
                    (file := folder / f"{stem}{suffix}").touch(0o600)
                    file.write_bytes(b"\n".join(lines) + b"\n")
        if not any(folder.glob("*.jsonl")):
            cause = next(iter(self.notices), "it holds no trace file")
            raise RefusedError(f"{cause}; name the folder that the kit's --out wrote, or an archive of it")
        if self._loaded and self._files.isdisjoint(self._loaded):
            path, remote = min(self._loaded.items())
            folders = sorted(file.removesuffix(f"/{path}") for file in self._files if file.endswith(f"/{path}"))
            advice = f"pass --map {remote}={self._root / folders[0]}" if folders else "check --root and --map"
            raise RefusedError(f"none of its files, such as {path}, is in this project; {advice}")
        if missing := sorted(self._loaded.keys() - self._files):
            self.notices[f"calls in {_some(missing)} are left out, as this project has no such file"] = None

    def _records(self, name: str, content: bytes) -> Iterator[Record]:
        damaged = []
        for number, line in enumerate(content.splitlines(), 1):
            record = None
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if is_in_bounds(line):
                    parsed = msgspec.json.decode(line)
                    _check(msgspec.json.encode(parsed))  # not the line, in which a key may come twice
                    record = parsed
            if record is None:
                damaged.append(str(number))
            else:
                yield record
        if damaged:
            self.notices[f"{name} is damaged at line {_some(damaged)}; the rest of it was kept"] = None

    def _process(self, name: str, records: list[Record]) -> list[Record]:
        header, *rest = records or [{"r": ""}]
        if header["r"] != "header" or header["format"] > FORMAT:
            is_newer = header["r"] == "header"
            self.notices.pop(next((text for text in self.notices if text.startswith(f"{name} ")), ""), None)
            self.notices[f"{name} {'is from a newer testcarve' if is_newer else 'has no header'}, and was left out"] = (
                None
            )
            return []
        remote = header.get("root", "").rstrip("/")
        own = {remote: self._root.as_posix()} if remote and not PathMap(self._folders).covers(remote) else {}
        paths = PathMap(own | self._folders)
        local = Path(paths.text(remote) or self._root)
        if ".." in local.parts or not local.is_relative_to(self._root):
            raise RefusedError(f"its project, at {remote}, is mapped to {local}, which is outside this one; mend --map")
        rest = [paths.record(record) for record in rest if record["r"] != "header"]
        rules = _RULES.get(header.get("language", ""), python_kit.RULES)
        if local != self._root:
            loaded = {record["path"] for record in rest if record["r"] == "source"}
            rest = [
                moved_into(local.relative_to(self._root).as_posix(), record, loaded, rules.separator) for record in rest
            ]
        sources = [record for record in rest if record["r"] == "source"]
        vetter = Vetter(self._files, sources, rules)
        rest.sort(key=lambda record: record["r"] != "source")
        kept = list(filter(None, map(vetter.record, rest)))
        self.notices |= vetter.notices
        self._loaded |= {source["path"]: remote for source in sources}
        for source in (source for source in sources if source["path"] in self._files):
            if digest(self._trust.lines(source["path"]) or []) != source["digest"]:
                self.notices[f"{source['path']} differs here; only its unchanged functions can be tested"] = None
        # Its interpreter is a program of that machine's choosing, and must never be run.
        return [paths.record(header) | {"executable": "", "root": f"{self._root.as_posix()}/"}, *kept]


def _some(names: list[str]) -> str:
    return f"{names[0]} and {len(names) - 1} more" if len(names) > 1 else names[0]
