"""Looks at the world outside the tests, and tells how it differs from a baseline."""

import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from testcarve.model.digests import content_digest
from testcarve.model.impact import UNSETTLED, Baseline, Difference, Stamp

_LARGEST_READ = 32 * 2**20  # a larger file is known by its size and time
_COARSEST_CLOCK = 2 * 10**9  # of a file system; a file so fresh may change again and keep its time
_LITTER = frozenset({"__pycache__", ".testcarve", ".pytest_cache", ".hypothesis", ".mypy_cache", ".ruff_cache", ".git"})
# They differ between two terminals, or two commands in one.
_VOLATILE = frozenset({
    "_", "SHLVL", "PWD", "OLDPWD", "WINDOWID", "TMUX_PANE", "TERM_SESSION_ID", "SSH_TTY", "SSH_CLIENT",
    "SSH_CONNECTION",
})  # fmt: skip
# In a file of settings that the runner reads, the sections of linters and formatters, up to the next heading.
_OF_OTHER_TOOLS = re.compile(
    rb"(?ms)^\[+(tool\.)?(ruff|black|isort|flake8|mypy|pyright|pylint|pycodestyle|codespell|testcarve)\b.*?(?=^\[|\Z)"
)
INPUT_KINDS = ("exists", "size", "folder", "searched", "collected", "settings", "variable", "variables")


class World:
    def __init__(self, root: Path, baseline: Baseline) -> None:
        self._root, self._baseline = str(root), baseline
        self._salt = baseline.salt or os.urandom(8).hex()
        self.started = time.time_ns()
        self._stamped: dict[str, Stamp | None] = {}

    def look(self, files: Iterable[str], conditions: dict[str, str]) -> Baseline:
        """The project's files, and all else that the baseline watches."""
        old = self._baseline
        return self._look(files, old.other_files, old.inputs, replace(old, conditions=conditions, salt=self._salt))

    def look_again(
        self, before: Baseline, files: Iterable[str], nodes: Collection[str], written: Collection[str]
    ) -> Baseline:
        """After a run, with the `nodes` that it uses. What another hand changed meanwhile will count as changed."""
        others = {node.removeprefix("file:") for node in nodes if node.startswith("file:")}
        inputs = [node for node in nodes if node.partition(":")[0] in INPUT_KINDS]
        kept = [path for path in files if path in before.files or _is_among(path, written)]
        after = self._look(kept, others, inputs, before)

        def settled(path: str, stamp: Stamp | None, earlier: Mapping[str, Stamp | None]) -> Stamp | None:
            if _is_among(path, written):
                return stamp
            if path in earlier:
                is_steady = _digest(earlier[path]) == _digest(stamp)
            else:
                is_steady = stamp is None or not self.started <= self._modified(path) <= time.time_ns()
            return stamp if is_steady else Stamp(-1, 0, UNSETTLED)

        own = {path: settled(path, after.files.get(path), before.files) for path in {**before.files, **after.files}}
        return replace(
            after,
            files={path: stamp for path, stamp in own.items() if stamp},
            other_files={path: settled(path, stamp, before.other_files) for path, stamp in after.other_files.items()},
            inputs=after.inputs | {n: v for n, v in before.inputs.items() if n.startswith("settings:") and n in nodes},
        )

    def read_ahead(self, before: Baseline, nodes: Iterable[str]) -> None:
        """Then `look_again` need read only those of these files that have changed since."""
        paths = (node.removeprefix("file:") for node in nodes if node.startswith("file:"))
        self._stamped = {p: self._stamp(p, before.other_files.get(p)) for p in paths if p not in before.files}

    def _look(self, files: Iterable[str], others: Iterable[str], inputs: Iterable[str], old: Baseline) -> Baseline:
        own = {path: stamp for path in files if (stamp := self._stamp(path, old.files.get(path)))}
        own = {path: stamp for path, stamp in own.items() if path not in old.reports}
        known = old.other_files | self._stamped
        outer = {path: self._stamp(path, known.get(path)) for path in others if path not in own}
        return replace(old, files=own, other_files=outer, inputs={node: self._fingerprint(node) for node in inputs})

    def _modified(self, path: str) -> int:
        with suppress(OSError):
            return os.stat(os.path.join(self._root, path)).st_mtime_ns
        return 0

    def _stamp(self, path: str, known: Stamp | None) -> Stamp | None:
        whole = os.path.join(self._root, path)
        try:
            found = os.stat(whole)
            size, modified = found.st_size, found.st_mtime_ns
            if known is not None and (known.size, known.modified) == (size, modified):
                return known
            if not stat.S_ISREG(found.st_mode):
                return Stamp(0, 0, "no file")
            if size > _LARGEST_READ:
                return Stamp(size, modified, f"{size} {modified}")
            with open(whole, "rb") as file:
                digest = content_digest(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError):
            return Stamp(0, 0, "unreadable")
        return Stamp(size, modified if modified < self.started - _COARSEST_CLOCK else 0, digest)

    def _fingerprint(self, node: str) -> str:
        kind, _, name = node.partition(":")
        if kind == "variable":
            return self._variable(name)
        if kind == "variables":
            return "\n".join(
                f"{_printable(each)}={self._variable(each)}" for each in sorted(os.environ.keys() - _VOLATILE)
            )
        whole = os.path.join(self._root, name)
        try:
            if kind == "settings":
                lines = (line.rstrip() for line in _OF_OTHER_TOOLS.sub(b"", Path(whole).read_bytes()).splitlines())
                return content_digest(b"\n".join(line for line in lines if line and line.lstrip()[:1] not in b"#;"))
            if kind in ("exists", "size"):
                found = os.stat(whole)
                size = found.st_size if kind == "size" and stat.S_ISREG(found.st_mode) else ""
                return f"{stat.filemode(found.st_mode)[:4]} {size}"
            reports = {os.path.basename(path) for path in self._baseline.reports if os.path.dirname(path) == name}
            names = _printable("/".join(sorted(set(os.listdir(whole)) - _LITTER - reports)))
        except (OSError, ValueError):
            return ""
        return names if kind == "searched" else content_digest(names.encode())

    def _variable(self, name: str) -> str:
        """Too short to tell a secret by."""
        value = None if name in _VOLATILE else os.environ.get(name)
        return "" if value is None else content_digest(os.fsencode(self._salt + value.replace(self._root, "\0")))[:8]


def salted_anew(root: Path, baseline: Baseline, salt: str) -> Baseline:
    """A variable's digest can be taken again only if it has the same value here. Any other will count as changed."""
    old, new = World(root, baseline), World(root, replace(baseline, salt=salt))
    variables = {
        node: new._fingerprint(node) if old._fingerprint(node) == value else UNSETTLED
        for node, value in baseline.inputs.items()
        if node.startswith("variable") and value and salt != baseline.salt
    }
    return replace(baseline, salt=salt, inputs=baseline.inputs | variables)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _digest(stamp: Stamp | None) -> str | None:
    return stamp.digest if stamp else None


def _is_among(path: str, written: Collection[str]) -> bool:
    """It, or a folder above it."""
    while path and path not in written:
        path = path[: max(path.rfind("/"), path.rfind(os.sep), 0)]
    return bool(path)


def differences(before: Baseline, now: Baseline) -> Iterator[Difference]:
    old, new = {**before.other_files, **before.files}, {**now.other_files, **now.files}
    for path in (path for path in {**old, **new} if path not in now.reports):
        if _digest(old.get(path)) != _digest(new.get(path)):
            yield Difference(f"file:{path}", _digest(old.get(path)), _digest(new.get(path)))
    for node, fingerprint in before.inputs.items():
        if now.inputs[node] != fingerprint:
            yield Difference(node, fingerprint or None, now.inputs[node] or None)
    for name in {**before.conditions, **now.conditions}:
        if before.conditions.get(name) != now.conditions.get(name):
            yield Difference(f"condition:{name}", before.conditions.get(name), now.conditions.get(name))
