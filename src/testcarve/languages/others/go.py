"""Go."""

import os
import posixpath
import re
from pathlib import Path

from testcarve.languages.others._protocol import Plan
from testcarve.model.errors import UsageError

NAME = "Go"
FORBIDDEN = {
    "starts or ends a process": r'"os/(exec|signal)"|"syscall"|\bos\.(Exit|StartProcess|FindProcess)\b'
    r"|\blog\.Fatal|TestMain",
    "loads other code": r'"(plugin|unsafe|C)"|//go:|\bfunc init\(|import\s+[\w.]+\s+"(os|log|net/http)"',
    "deletes files": r"\bos\.(Remove|RemoveAll|Truncate)\b",
    "reads .env": r'[/"`]\.env\b',
    "opens the network": r'"net/(smtp|rpc)"|\bnet\.(Dial|Listen|Lookup)|\btls\.Dial'
    r"|\bhttp\.(Get|Post|Head|Listen|Client|DefaultClient|DefaultTransport)",
}
TEST = re.compile(r"^func (Test\w*)\(", re.MULTILINE)
CHECK = re.compile(r"\.(Error|Fatal|Fail)\w*\(|\b(assert|require)\.")

_PACKAGE = re.compile(r"\A.*?^package (\w+).*?\n", re.MULTILINE | re.DOTALL)
_IMPORTS = re.compile(r'^import\s*(\([^)]*\)|[\w. ]*"[^"\n]+")[ \t]*\n?', re.MULTILINE)
_ONE = re.compile(r'(?:[\w.]+ +)?"[^"\n]+"')
_USUAL = ("testing", "errors", "fmt", "math", "reflect", "strings")


def plan(root: Path, path: str, files: list[str]) -> Plan:
    folder = posixpath.dirname(path)
    manifest = next((m for above in Path(path).parents if (m := (above / "go.mod").as_posix()) in files), None)
    package = _PACKAGE.search((root / path).read_text("utf-8-sig", "replace"))
    if manifest is None or package is None or path.endswith("_test.go"):
        raise UsageError(f"{path} is no source file of a Go module; name one, in a project that has a go.mod")
    file, module = f"{path.removesuffix('.go')}_test.go", posixpath.dirname(manifest)
    inside = posixpath.relpath(folder or ".", module or ".")
    command = [
        "go",
        "test",
        *(["-C", module] if module else []),
        "-v",
        "-count=1",
        "." if inside == "." else f"./{inside}",
    ]
    beside = [each for each in files if posixpath.dirname(each) == folder and each.endswith("_test.go")]
    theirs = _PACKAGE.search((root / file).read_text("utf-8-sig", "replace")) if file in files else None
    facts = [f"Go, tested with the package testing. The tests are in the package {(theirs or package)[1]}."]
    imports = tuple(f'import "{name}"' for name in _USUAL)
    return Plan(
        file, command, facts, manifest, [file] if file in beside else beside[:1], f"package {package[1]}\n", imports
    )


def variables() -> dict[str, str]:
    modules = os.environ.get("GOMODCACHE") or os.path.join(os.environ.get("GOPATH") or Path.home() / "go", "pkg", "mod")
    return {"GOMODCACHE": modules, "GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}


def split(text: str) -> tuple[str, list[str], str]:
    head = match[0] if (match := _PACKAGE.search(text)) else ""
    imports = [f"import {one}" for block in _IMPORTS.findall(text) for one in _ONE.findall(block)]
    return head, imports, _IMPORTS.sub("", text.removeprefix(head)).strip("\n")


def join(head: str, imports: list[str], body: str) -> str:
    def is_used(line: str) -> bool:
        alias, _, path = line.removeprefix("import ").rstrip('"').partition('"')
        name = alias.strip() or re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
        return name in ("_", ".") or f"{name}." in body

    used = sorted({line.removeprefix("import ") for line in imports if is_used(line)})
    block = "import (\n" + "".join(f"\t{each}\n" for each in used) + ")\n" if used[1:] else f"import {''.join(used)}\n"
    return "\n".join(filter(None, [head, block * bool(used), body + "\n"]))


def formatter() -> list[str]:
    return ["gofmt"]


def verdict(output: str, test: str) -> bool | None:
    ending = re.search(rf"^--- (PASS|FAIL): {re.escape(test)} ", output, re.MULTILINE)
    return ending[1] == "PASS" if ending else None
