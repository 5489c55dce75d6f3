"""Finds what a model's code must not do. The sandbox holds whatever gets past; this keeps it out of the project."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

_FORBIDDEN = {
    "starts or ends a process": r"subprocess\.(?!CalledProcessError|CompletedProcess|TimeoutExpired|SubprocessError"
    r"|PIPE|STDOUT|DEVNULL)|(os|posix)\.(system|popen|exec|spawn|posix_spawn|fork|kill|_exit|abort|startfile)"
    r"|(multiprocessing|pty|webbrowser|pexpect|sh|pip|ensurepip)\.|concurrent\.futures\.Process"
    r"|asyncio\.(create_)?subprocess|(sys\.|pytest\.)?exit$|quit$|signal\.(raise_signal|pthread_kill)",
    "evaluates text": r"(eval|exec|compile|__import__|__builtins__|breakpoint|globals)$|(runpy|ctypes|cffi|code|codeop"
    r"|timeit|pdb|marshal)\.|importlib\.(?!reload|resources|metadata)|pickle\.(load|Unpickler)|sys\.modules",
    "deletes files": r"(os|posix)\.(remove|unlink|rmdir|truncate)|shutil\.(rmtree|move)",
    "reads .env": r"(dotenv|decouple)\.",
    "opens the network": r"socket\.(socket|create_|get(addr|host|name))|urllib\.request\.(urlopen|urlretrieve|build_)"
    r"|http\.client\.HTTPS?Connection|(http\.server|socketserver|ftplib|smtplib|imaplib|poplib|telnetlib|xmlrpc|paramiko"
    r"|websockets|urllib3)\.(?!\w*(Error|Exception|exceptions))|asyncio\.(open_|start_\w*server)|aiohttp\.ClientSession"
    r"|(requests|httpx)\.(get|post|put|patch|delete|head|options|request|stream|[sS]ession)$",
}
_PATTERNS = {what: re.compile(pattern) for what, pattern in _FORBIDDEN.items()}
_MEMBERS = {
    **dict.fromkeys(("unlink", "rmdir", "rmtree"), "deletes files"),
    **dict.fromkeys(("__globals__", "__subclasses__", "__builtins__", "__import__"), "evaluates text"),
}
# Handed on whole, or asked for a member by a text, one of these could do anything.
_POWERFUL = frozenset({"os", "posix", "sys", "subprocess", "shutil", "socket", "builtins", "importlib", "ctypes"})
_PATCHERS = re.compile(r"\.(patch\.object|setattr|delattr)$")
_DOT_ENV = re.compile(r"(^|[/\\])\.env(rc|\.\w+)?$")


def objection(new: ast.Module, old: ast.Module | None = None) -> str:
    """What the `old` text did already does not count."""
    found = Counter(_offences(new)) - Counter(_offences(old) if old else ())
    return f"refused, as it {next(iter(found))}" if found else ""


def _offences(tree: ast.Module) -> Iterator[str]:
    names, nodes = dict(_imported(tree)), list(ast.walk(tree))
    inner = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    inner |= {
        id(n.args[0]) for n in nodes if isinstance(n, ast.Call) and n.args and _PATCHERS.search(_name(n.func, names))
    }
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)} - _POWERFUL - {*names}
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and _DOT_ENV.search(node.value):
            yield "reads .env"
        elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            yield f"imports * from {node.module}, which hides what it calls"
        elif isinstance(node, ast.Raise) and node.exc and "SystemExit" in ast.unparse(node.exc):
            yield "starts or ends a process (raise SystemExit)"
        elif isinstance(node, ast.Attribute) and node.attr in _MEMBERS:
            yield f"{_MEMBERS[node.attr]} ({node.attr})"
        elif isinstance(node, ast.Attribute | ast.Name) and id(node) not in inner:
            name = _name(node, names)
            if name.partition(".")[0] in own and not (isinstance(node, ast.Name) and id(node) in called):
                continue  # a variable, such as `code`
            # `shop.os.system` is `os.system` too.
            tails = [name.split(".", at)[-1] for at, part in enumerate(name.split(".")) if not at or part in _POWERFUL]
            tails = [tail.removeprefix("builtins.") for tail in tails]
            yield from (f"{what} ({name})" for what, it in _PATTERNS.items() if any(map(it.match, tails)))
            if name in _POWERFUL or name.removesuffix(".__dict__") in _POWERFUL:
                yield f"passes the module {name} around, which hides what it calls"


def _imported(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((a.asname, a.name) if a.asname else (a.name.partition(".")[0],) * 2 for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)


def _name(node: ast.expr, imported: dict[str, str]) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_name(node.value, imported)}.{node.attr}"
    return imported.get(node.id, node.id) if isinstance(node, ast.Name) else "?"
