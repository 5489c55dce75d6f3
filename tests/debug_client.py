"""Just enough of the Debug Adapter Protocol to step through a program, on the loopback interface."""

import json
import socket
import subprocess
from contextlib import contextmanager
from itertools import count

from projects import TESTCARVE

_PATIENCE = 20
_LAUNCHER = """
import debugpy, runpy, sys
print(debugpy.listen(("127.0.0.1", 0))[1], flush=True)
if "--wait" in sys.argv:
    debugpy.wait_for_client()
runpy.run_path(sys.argv[1], run_name="__main__")
"""


class Client:
    def __init__(self, stream):
        self._stream = stream
        self._numbers = count(1)
        self._unread = []
        self.thread = None

    def send(self, command, **arguments):
        number = next(self._numbers)
        body = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments}).encode()
        self._stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._stream.flush()
        return number

    def ask(self, command, **arguments):
        return self.wait_for("request_seq", self.send(command, **arguments))

    def wait_for(self, field, value):
        while not (found := [message for message in self._unread if message.get(field) == value]):
            length = int(self._stream.readline().split()[1])
            self._stream.readline()
            self._unread.append(json.loads(self._stream.read(length)))
        self._unread.remove(found[0])
        return found[0].get("body")

    def stop(self, after=None):
        """The function, the line and the locals at the next stop."""
        if after:
            self.ask(after, threadId=self.thread)
        self.thread = self.wait_for("event", "stopped")["threadId"]
        frame = self.ask("stackTrace", threadId=self.thread)["stackFrames"][0]
        scope = self.ask("scopes", frameId=frame["id"])["scopes"][0]
        variables = self.ask("variables", variablesReference=scope["variablesReference"])["variables"]
        return frame["name"], frame["line"], {variable["name"]: variable["value"] for variable in variables}


@contextmanager
def listening(project, script, *options, before=()):
    """The script's process, and the port of its debugger."""
    command = [*before, project.python, "-c", _LAUNCHER, str(project.root / script), *options]
    with subprocess.Popen(command, cwd=project.root, env=project.environment(), stdout=subprocess.PIPE) as process:
        try:
            yield process, int(process.stdout.readline())
        finally:
            process.terminate()


@contextmanager
def _attached(port, command, **arguments):
    """The command sets the breakpoints."""
    with socket.create_connection(("127.0.0.1", port), _PATIENCE) as connection, connection.makefile("rwb") as stream:
        client = Client(stream)
        client.ask("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True)
        client.send("attach", justMyCode=True)
        client.wait_for("event", "initialized")
        client.ask(command, **arguments)
        client.ask("configurationDone")
        yield client


@contextmanager
def debugging(project, script, line):
    """While it is recorded."""
    breakpoints = {"source": {"path": str(project.root / script)}, "breakpoints": [{"line": line}]}
    with (
        listening(project, script, "--wait", before=(TESTCARVE, "record", "--")) as (process, port),
        _attached(port, "setBreakpoints", **breakpoints) as client,
    ):
        yield client
        client.ask("continue", threadId=client.thread)
        assert process.wait(_PATIENCE) == 0


@contextmanager
def until_it_raises(project, script):
    with (
        listening(project, script, "--wait") as (_, port),
        _attached(port, "setExceptionBreakpoints", filters=["raised"]) as client,
    ):
        yield client
