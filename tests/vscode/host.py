"""A real VS Code, served by code-server on the loopback interface, with the packaged extension installed."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager

from conda_forge import program
from lsp_client import eventually
from projects import REPOSITORY

PACKAGE = REPOSITORY / "dist" / "testcarve.vsix"

_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "terminal.integrated.defaultProfile.linux": "plain",
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.profiles.linux": {"plain": {"path": "bash", "args": ["--norc"], "env": {"PS1": "$ "}}},
    "terminal.integrated.shellIntegration.enabled": False,
    "workbench.colorTheme": "Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


@contextmanager
def serving(folder, environment, *options):
    """Its address. Everything that it stores is in `folder`."""
    assert PACKAGE.exists(), "run `make vsix` first"
    prefix, settings, log = (
        program("code-server", "4.114.0"),
        folder / "data" / "User" / "settings.json",
        folder / "log",
    )
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps(_SETTINGS))
    command = [prefix / "bin" / "node", prefix / "share" / "code-server" / "out" / "node" / "entry.js"]
    command += ["--user-data-dir", folder / "data", "--extensions-dir", folder / "extensions"]
    # With VSCODE_CLI it keeps our PATH, as when it is started from a terminal, and asks no login shell.
    environment = environment | {"EXTENSIONS_GALLERY": "{}", "HOME": str(folder), "VSCODE_CLI": "1"}
    subprocess.run([*command, "--install-extension", PACKAGE], env=environment, check=True, capture_output=True)
    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--disable-proxy", *options],
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield eventually(lambda: re.search(r"listening on (http://127\.0\.0\.1:\d+)", log.read_text()))[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
