"""Where the code that runs inside the user's JVM lies. It is built from runtimes/jvm/src."""

import os
import shutil
from pathlib import Path

from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.errors import UsageError

AGENT, ADAPTERS = (RUNTIMES / "jvm" / "dist" / f"testcarve-{name}.jar" for name in ("agent", "junit"))
NOT_BUILT = "testcarve was installed without its JVM runtime; install it again with Maven and a JDK 11 or later on PATH"
OPTIONS = "JAVA_TOOL_OPTIONS"


def is_built() -> bool:
    return AGENT.is_file()


def java_home() -> Path:
    """The one that Maven would take."""
    if not is_built():
        raise UsageError(NOT_BUILT)
    if (home := os.environ.get("JAVA_HOME")) and Path(home, "bin").is_dir():
        return Path(home)
    if (java := shutil.which("java")) is None:
        raise UsageError("there is no java on PATH; install a JDK, or set JAVA_HOME")
    return Path(java).resolve().parents[1]


def agent_option(mode: str, settings: Path) -> str:
    return f"-javaagent:{AGENT}={mode}:{settings}"


def with_agent(mode: str, settings: Path) -> dict[str, str]:
    """The variable that loads the agent into every JVM. It has no escapes, but a word may change its quotes."""
    quoted = agent_option(mode, settings).replace('"', '"\'"\'"')
    return {OPTIONS: f'"{quoted}" {os.environ.get(OPTIONS, "")}'.strip()}
