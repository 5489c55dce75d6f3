"""`record --pid`, on a Node that this test has started."""

import socket
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from node_projects import NODES, node_variables, titles

_FEES = """
    export class Fee {
      constructor(rate) {
        this.rate = rate;
      }
      of(days) {
        return days > 3 ? days * this.rate : 0;
      }
    }
    export async function forever() {
      await new Promise((resolve) => (globalThis.never = resolve));
    }
    """
_MAIN = """
    import { Fee, forever } from "./fees.mjs";
    const fee = new Fee(2);
    let days = 0;
    forever();
    setInterval(() => fee.of(days++ % 6), 5);
    process.stdin.on("data", () => console.log(String(fee.of).includes("$tc")));
    console.log("ready");
    """


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(project, *options, **variables):
    project.write({"fees.mjs": _FEES, "main.mjs": _MAIN})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    command = ["node", *options, "main.mjs"]
    with subprocess.Popen(command, cwd=project.root, env=project.environment(**variables), **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("version", NODES)
def test_a_running_node_is_recorded_and_left_as_it_was(package, version):
    with running(package, f"--inspect-port={free_port()}", **node_variables(version)) as process:
        (listed,) = (each for each in package.json("record", "--list")["processes"] if each["pid"] == process.pid)
        said = [package.testcarve("record", "--pid", str(process.pid), "--for", "1").stderr for _ in range(2)]
        print(file=process.stdin, flush=True)

        assert process.stdout.readline() == "false\n"
        assert not psutil.Process(process.pid).net_connections("tcp")
    assert listed["way"] == "inspector"
    assert all("async functions and generators of fees.mjs are not recorded" in each for each in said)
    assert len([title for title in titles(package.json("generate")) if title.startswith("Fee.of")]) >= 2


def test_an_inspector_that_was_open_stays_open(package):
    with running(package, f"--inspect={free_port()}") as process:
        package.testcarve("record", "--pid", str(process.pid), "--for", "0.5", "--target", "fees.mjs::Fee.of")

        assert len(psutil.Process(process.pid).net_connections("tcp")) == 1
    assert sorted(call["args"][0][1] for call in package.records("call")) == [0, 1, 2, 3, 4, 5]


def test_it_says_why_a_process_cannot_be_joined(package):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, running(package, f"--inspect-port={taken.getsockname()[1]}") as process:
        done = package.testcarve("record", "--pid", str(process.pid), "--for", "1", status=3)

        assert process.poll() is None
    assert "did not open its inspector" in done.stderr
