"""What well-known names are taken to mean. Where a name is not listed, the worse is assumed."""

import re

_PLAIN_DECORATORS = frozenset({
    "staticmethod", "classmethod", "property", "setter", "getter", "deleter", "abstractmethod", "overload", "override",
    "final", "wraps", "contextmanager", "asynccontextmanager", "total_ordering", "runtime_checkable", "unique",
    "dataclass", "fixture", "parametrize", "skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure",
    "usefixtures", "filterwarnings", "patch", "object", "dict", "no_type_check",
})  # fmt: skip
_INERT = re.compile(r"object|ABC|ABCMeta|Generic|Protocol|final|total_ordering|Exception|(Value|Type|Key|Runtime)Error")
# These mark or wrap the function, and it gets to a group only through the group's own methods.
_FILING_NOTHING = re.compile(
    r"(rich_|async)?click\.(decorators\.)?(command|group|argument|(\w+_)?option|pass_context|pass_obj)"
)
# Whatever their metaclasses do, these keep no table of subclasses in the library itself.
_KEEPING_NO_SUBCLASS = re.compile(
    r"(pydantic|pydantic_settings|msgspec|typing_extensions|sqlalchemy|rest_framework|django\.(forms|contrib\.admin))\..*"
    r"|.*TestCase"
)
_CACHING = re.compile(r"cache|memo|lazy|once|singleton|reify", re.IGNORECASE)
_REGISTERING = re.compile(r"regist|receiver|listen|connect|subscribe|hook|task|route|handler|signal", re.IGNORECASE)
_ONLY_TELLING = frozenset({
    "debug", "info", "warning", "warn", "error", "exception", "critical", "log", "write", "flush", "acquire", "release",
})  # fmt: skip
_LEAVING_NOTHING = (
    "pytest.", "typing.", "time.sleep", "functools.update_wrapper", "abc.update_abstractmethods", "sys.exit", "math.",
)  # fmt: skip
_PROCESS_WIDE = re.compile(
    r"os\.(chdir|putenv|unsetenv|umask)|logging\.(disable|basicConfig|config\.|getLogger\.(set|add|remove))|warnings\.\w*filter|locale\.setlocale"
    r"|.*\.seed$|sys\.set|signal\.signal|time\.tzset|decimal\.setcontext|socket\.setdefaulttimeout|dotenv\."
)
# The runner looks these up in a file of tests.
_FOR_THE_RUNNER = re.compile(
    r"pytest|collect_ignore|load_tests$|__test__$|(set_?up|tear_?down)(_?(module|function))?$", re.IGNORECASE
)

RUNNER_SETTINGS = frozenset({
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg",
})  # fmt: skip


def is_plain_decorator(name: str) -> bool:
    """It neither keeps the function's results nor files the function anywhere."""
    return name.rpartition(".")[2] in _PLAIN_DECORATORS or "mark." in name


def reads_no_member(name: str) -> bool:
    """Of a base or a decorator of a class."""
    return bool(_INERT.fullmatch(name.rpartition(".")[2]))


def files_nothing(decorator: str) -> bool:
    """Of a library's whole dotted name."""
    return bool(_FILING_NOTHING.fullmatch(decorator))


def files_no_subclass(base: str) -> bool:
    """Of a library's whole dotted name."""
    return bool(_KEEPING_NO_SUBCLASS.fullmatch(base))


def is_caching(name: str) -> bool:
    return bool(_CACHING.search(name))


def is_accessor(call: str) -> bool:
    return call.rpartition(".")[2].lower().startswith(("get", "current", "default", "instance"))


def is_registering(name: str) -> bool:
    return bool(_REGISTERING.search(name))


def leaves_nothing(call: str) -> bool:
    """Though it is called for its effect."""
    return call.rpartition(".")[2] in _ONLY_TELLING or call.startswith(_LEAVING_NOTHING)


def is_process_wide(call: str) -> bool:
    return bool(_PROCESS_WIDE.match(call))


def is_for_the_runner(name: str) -> bool:
    return bool(_FOR_THE_RUNNER.match(name))


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
