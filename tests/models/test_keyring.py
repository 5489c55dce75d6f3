"""A key in a real keyring: GNOME's, on a message bus of the test's own."""

import subprocess
from contextlib import ExitStack

import pytest

from lsp_client import eventually
from projects import TESTCARVE
from scripted_model import tests
from stored_runs import installed

KEY = "k3y-of-the-keyring"


@pytest.fixture
def keyring(project, tmp_path):
    """The variables by which it is found."""
    with ExitStack() as stack:

        def start(*command, **variables):
            own = project.environment(HOME=str(tmp_path), XDG_RUNTIME_DIR=str(tmp_path), **variables)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, env=own, text=True, **pipes))
            stack.callback(process.terminate)
            return process

        bus = start(installed("dbus-daemon"), "--session", "--nofork", "--print-address")
        variables = {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip()}
        options = "--foreground", "--unlock", "--components=secrets"
        with start(installed("gnome-keyring-daemon"), *options, **variables).stdin as password:
            password.write("for tests")
        eventually((tmp_path / ".local/share/keyrings/login.keyring").exists)
        yield variables | {"PYTHON_KEYRING_BACKEND": "keyring.backends.chainer.ChainerBackend"}


@pytest.mark.slow
def test_a_key_is_kept_there_sent_from_there_and_in_no_file(store, model, ask, keyring, tmp_path):
    missing = ask(store, "write", "shop/prices.py", status=2, provider="openai", **keyring)
    assert "testcarve ai key" in missing["error"]["message"]
    environment = store.environment(**model.variables("openai") | keyring)
    subprocess.run([TESTCARVE, "ai", "key"], input=f"{KEY}\n", text=True, cwd=store.root, env=environment, check=True)
    model.says(tests("def test_large():\n    assert discount(101) == 96\n"))

    ask(store, "write", "shop/prices.py", provider="openai", **keyring)

    assert model.heard[0].headers["authorization"] == f"Bearer {KEY}"
    assert [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()] == []
