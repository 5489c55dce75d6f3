"""Rust. Its new tests go under tests/, as nothing but a fix may change a source file."""

import os
import posixpath
import re
import tomllib
from pathlib import Path

from testcarve.languages.others._protocol import Plan
from testcarve.model.errors import UsageError

NAME = "Rust"
FORBIDDEN = {
    "starts or ends a process": r"\bprocess\b\s*(::|;| as)|\bCommand::|\blibc::",
    "loads other code": r"\bunsafe\b|\bextern\b|\binclude(_str|_bytes)?!|#\[path|\basm!",
    "deletes files": r"\bremove_(file|dir)",
    "reads .env": r'[/"]\.env\b|\bdotenvy?\b',
    "opens the network": r"\b(Tcp(Stream|Listener)|UdpSocket|Unix(Stream|Listener)|ToSocketAddrs|reqwest|ureq|hyper)\b",
}
TEST = re.compile(r"#\[(?:\w+::)?test\]\s*(?:#\[.*\]\s*)*(?:async )?fn (\w+)")
CHECK = re.compile(r"\bassert\w*!|should_panic|\bpanic!")

_USE = re.compile(r"^use ([^;]+);[ \t]*\n?", re.MULTILINE)
_WRAPPER = re.compile(r"(?:#\[cfg\(test\)\]\s*)?^mod \w+ \{\n(.*)\n\}", re.MULTILINE | re.DOTALL)


def plan(root: Path, path: str, files: list[str]) -> Plan:
    manifest = next((m for above in Path(path).parents if (m := (above / "Cargo.toml").as_posix()) in files), "")
    folder = posixpath.dirname(manifest)
    if (
        not manifest
        or posixpath.join(folder, "src/lib.rs") not in files
        or not path.startswith(posixpath.join(folder, "src/"))
    ):
        raise UsageError(
            f"{path} is not in a crate's library; tests under tests/ can reach only what src/lib.rs exports"
        )
    try:
        table = tomllib.loads((root / manifest).read_text("utf-8-sig"))
        crate = table.get("lib", {}).get("name") or table["package"]["name"].replace("-", "_")
    except (tomllib.TOMLDecodeError, UnicodeError, KeyError) as error:
        raise UsageError(f"{manifest} names no package ({error}); correct it") from error
    inner = re.sub(r"(^|/)(lib|mod)$", "", path.removeprefix(posixpath.join(folder, "src/")).removesuffix(".rs"))
    module, stem = "::".join([crate, *filter(None, inner.split("/"))]), inner.replace("/", "_") or crate
    file = posixpath.join(folder, "tests", f"{stem}.rs")
    command = ["cargo", "test", "--offline", *(["--manifest-path", manifest] if folder else []), "--test", stem]
    facts = [f"Rust, tested with cargo. The tests are outside the crate, and use only what is public in {module}."]
    beside = [each for each in files if posixpath.dirname(each) == posixpath.dirname(file) and each.endswith(".rs")]
    return Plan(file, command, facts, manifest, [file] if file in beside else beside[:1], "", (f"use {module}::*;",))


def variables() -> dict[str, str]:
    homes = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
    return {name: os.environ.get(name) or str(Path.home() / usual) for name, usual in homes.items()}


def split(text: str) -> tuple[str, list[str], str]:
    """A model often writes a module for inside the crate."""
    text = _WRAPPER.sub(lambda match: re.sub(r"^(    |\t)", "", match[1], flags=re.MULTILINE), text)
    imports = []
    for used in (" ".join(each.split()) for each in _USE.findall(text)):
        group = re.fullmatch(r"(.*)::\{([^{}]*)\}", used)
        paths = [f"{group[1]}::{name.strip()}" for name in group[2].split(",") if name.strip()] if group else [used]
        imports += [
            f"use {each.removesuffix('::self')};" for each in paths if not each.startswith(("super::", "crate::"))
        ]
    return "", imports, _USE.sub("", text).strip("\n")


def join(head: str, imports: list[str], body: str) -> str:
    """A trait is used without being named, so none is left out."""
    return "\n\n".join(filter(None, ["\n".join(sorted(set(imports))), body])) + "\n"


def formatter() -> list[str]:
    return ["rustfmt", "--edition", "2021"]


def verdict(output: str, test: str) -> bool | None:
    ending = re.search(rf"^test {re.escape(test)}( - should panic)? \.\.\. (ok|FAILED)", output, re.MULTILINE)
    return ending[2] == "ok" if ending else None
