"""Which functions reach outside the program, by the names they are imported under."""

from __future__ import annotations

import sys
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

# A row matches that name and all below it. The longest match wins; None means that it is no effect after all.
_KINDS: dict[str, str | None] = {
    **dict.fromkeys(["datetime.datetime.now", "datetime.datetime.utcnow", "datetime.datetime.today"], "clock"),
    "datetime.date.today": "clock",
    **dict.fromkeys(["time", "django.utils.timezone.now", "arrow.now", "arrow.utcnow", "pendulum.now"], "timer"),
    "time.strptime": None,
    "time.mktime": None,
    **dict.fromkeys(["time.sleep", "asyncio.sleep"], "sleep"),
    **dict.fromkeys(["random", "secrets", "uuid.uuid1", "uuid.uuid4", "uuid.uuid7", "os.urandom"], "random"),
    "numpy.random": "random",
    "random.seed": None,
    "numpy.random.seed": None,
    "secrets.compare_digest": None,
    **dict.fromkeys(
        [
            "requests", "httpx", "urllib3", "urllib.request.urlopen", "urllib.request.urlretrieve", "aiohttp",
            "http.client", "smtplib", "imaplib", "poplib", "ftplib", "socket", "xmlrpc.client", "webbrowser", "redis",
            "boto3.client", "boto3.resource", "pymongo.MongoClient", "psycopg.connect", "psycopg2.connect",
            "pymysql.connect", "asyncio.open_connection",
        ],
        "network",
    ),
    **dict.fromkeys(["requests.utils", "requests.auth", "requests.Request", "httpx.URL", "httpx.Timeout"], None),
    **dict.fromkeys(["socket.inet_aton", "socket.inet_ntoa", "socket.inet_pton", "socket.inet_ntop"], None),
    **dict.fromkeys(
        [
            "subprocess", "os.system", "os.popen", "os.kill", "asyncio.create_subprocess_exec",
            "asyncio.create_subprocess_shell",
        ],
        "process",
    ),
    "subprocess.list2cmdline": None,
    **dict.fromkeys(
        [
            "builtins.input", "getpass", "platform", "os.getpid", "os.getlogin", "os.cpu_count", "os.getuid",
            "os.get_terminal_size", "shutil.which", "shutil.disk_usage", "shutil.get_terminal_size", "sys.stdin",
            "os.path.getmtime",
        ],
        "system",
    ),
    **dict.fromkeys(
        [
            "os.path.exists", "os.path.lexists", "os.path.isfile", "os.path.isdir", "os.path.getsize", "os.stat",
            "os.access",
        ],
        "file",
    ),
}  # fmt: skip

# These look at a path without raising an audit event.
PATH_QUESTIONS = {"exists", "is_file", "is_dir", "stat"}
ARGUMENT_PARSERS = {"parse_args", "parse_known_args"}

# These call a function, or run through an iterator, in C, where no probe can see it.
CALLS_BACK = {"sorted", "min", "max", "map", "filter", "sort", "reduce", "sub", "groupby", "takewhile", "starmap"}
CONSUMES = {
    "sum", "list", "tuple", "set", "dict", "sorted", "min", "max", "any", "all", "enumerate", "zip", "map", "filter",
    "next", "join", "extend", "islice", "chain", "Counter", "reader", "DictReader",
}  # fmt: skip


def reaches_outside(value: Any) -> bool:
    """Whether a function that was handed over as a value, as in `timer=time.monotonic`, is one of those above.

    No patch can reach such a reference, so a test hands over a stand-in instead.
    """
    if type(value) is FunctionType:
        return kind_of(f"{value.__module__}.{value.__qualname__}") is not None
    if type(value) not in (BuiltinFunctionType, MethodType):
        return False
    owner = value.__self__
    if type(owner) is ModuleType:
        return kind_of(f"{value.__module__}.{value.__name__}") is not None
    if type(owner) is type and type(value) is BuiltinFunctionType:
        return kind_of(f"{owner.__module__}.{value.__qualname__}") is not None
    return owner is getattr(sys.modules.get("random"), "_inst", value)


def kind_of(name: str) -> str | None:
    if name.endswith(("Error", "Exception", "Expired")):
        return None
    while name:
        if name in _KINDS:
            return _KINDS[name]
        name = name.rpartition(".")[0]
    return None
