"""Joins a running JVM: one on this machine through its attach mechanism, or any through its debugger's port."""

import re
import subprocess
import sys
from pathlib import Path

from testcarve.languages.jvm import runtime
from testcarve.languages.processes import Seen, Way, sees_another_tmp
from testcarve.model.errors import TestcarveError, UsageError

_PROGRAM = re.compile(r"javaw?(\.exe)?")
_BUILD_TOOL = re.compile(
    r"org\.codehaus\.plexus\.classworlds|org\.gradle\.(launcher|wrapper)|gradle-.*\.jar|KotlinCompileDaemon"
)
_SECONDS_TO_JOIN = 120


def recognise(seen: Seen) -> Way | None:
    if not _PROGRAM.fullmatch(seen.name):
        return None
    command = " ".join(seen.command)
    obstacles = {
        "joining a process needs Linux or macOS; use --jdwp": sys.platform == "win32",
        seen.not_ours: not seen.is_ours,
        "it is a build tool; join the program that it has started": _BUILD_TOOL.search(command)
        and "exec:java" not in command,
        "it was started with an option that forbids agents": re.search(
            r"-XX:(\+DisableAttachMechanism|-EnableDynamicAgentLoading)", command
        ),
        "it has a /tmp of its own, as in a container; use --jdwp": sees_another_tmp(seen.pid),
    }
    obstacle = next((why for why, holds in obstacles.items() if holds), None)
    return Way(_version(Path(seen.program)), None if obstacle else "agent", obstacle)


def join(pid: int, settings: Path, when: str) -> None:
    """The agent has begun when this returns."""
    command = _tool("Attaching", str(pid), str(runtime.AGENT))
    try:
        done = subprocess.run(
            command, input=f"join:{settings}\n{when}".encode(), capture_output=True, timeout=_SECONDS_TO_JOIN
        )
    except subprocess.TimeoutExpired:
        raise TestcarveError(f"cannot join process {pid}: it did not answer") from None
    if done.returncode:
        raise TestcarveError(f"cannot join process {pid}: {_last_line(done.stderr)}")


class Debugging:
    """A stay over JDWP. A helper process keeps the trace folder up to date, and leaves once its input closes."""

    def __init__(self, host: str, port: int, settings: Path, when: str) -> None:
        command, pipe = _tool("Visiting", host, str(port), str(runtime.AGENT), str(settings)), subprocess.PIPE
        self._helper = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        assert self._helper.stdin is not None and self._helper.stdout is not None
        self._helper.stdin.write(f"{when}\n".encode())
        if not self._helper.stdout.readline():
            raise TestcarveError(
                f"cannot join the JVM at {host}:{port}: {self.leave()}; it needs "
                "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=PORT, and no other debugger"
            )

    def is_alive(self) -> bool:
        return self._helper.poll() is None

    def leave(self) -> str:
        """What went wrong, if anything."""
        try:
            said = self._helper.communicate(timeout=_SECONDS_TO_JOIN)[1]
        except subprocess.TimeoutExpired:
            self._helper.kill()
            return "it stopped answering"
        return _last_line(said) if self._helper.returncode else ""


def _tool(name: str, *arguments: str) -> list[str]:
    java = runtime.java_home() / "bin" / "java"
    if int(_version(java) or 11) < 11:
        raise UsageError("joining a JVM needs a JDK 11 or later on this side; set JAVA_HOME to one")
    return [str(java), "-XX:TieredStopAtLevel=1", "-cp", str(runtime.AGENT), f"testcarve.joining.{name}", *arguments]


def _version(java: Path) -> str | None:
    releases = (folder / "release" for folder in java.resolve().parents[:3])
    text = next((file.read_text("utf-8", "replace") for file in releases if file.is_file()), "")
    return found[1] if (found := re.search(r'JAVA_VERSION="(?:1\.)?(\d+)', text)) else None


def _last_line(said: bytes) -> str:
    return next(reversed(said.decode(errors="replace").strip().splitlines()), "it gave no reason")
