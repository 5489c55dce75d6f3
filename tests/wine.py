"""CPython for Windows under Wine, with testcarve's dependencies. It is kept for later runs."""

import fcntl
import os
import subprocess
import sys
import tomllib

from projects import REPOSITORY, Project
from stored_runs import installed

_FOLDER = (REPOSITORY / ".cache" / "wine").resolve()
_VARIABLES = {"WINEPREFIX": str(_FOLDER / "prefix"), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "winedbg.exe=d"}


def on_windows(path):
    return f"Z:{path}".replace("/", "\\")


def _build():
    def run(*command):
        subprocess.run(command, env=os.environ | _VARIABLES, check=True, stdout=subprocess.DEVNULL)

    packages, conda = _FOLDER / "python/Lib/site-packages", ("--override-channels", "-c", "conda-forge")
    run(
        installed("micromamba"),
        "create",
        "-qy",
        "--platform",
        "win-64",
        *conda,
        "-p",
        _FOLDER / "python",
        "python=3.12",
    )
    wanted = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    platform = "--platform", "win_amd64", "--python-version", "3.12", "--only-binary", ":all:", "--target", packages
    pins = "--constraint", REPOSITORY / "requirements.lock"
    run(sys.executable, "-m", "pip", "install", "--quiet", *platform, *pins, *wanted, "pytest", "colorama")
    (packages / "testcarve-0.dist-info").mkdir()
    (packages / "testcarve-0.dist-info/METADATA").write_text("Name: testcarve\nVersion: 0\n")
    run("wine", "winecfg", "-v", "win10")
    # Wine 8 lacks two functions of Windows 10. Python does without the one, and an older one can stand for the other.
    (packages / "wine.pth").write_text("import _winapi; vars(_winapi).pop('CopyFile2', 0)\n")
    (exports := _FOLDER / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    library = _FOLDER / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    run(installed("x86_64-w64-mingw32-ld"), "--shared", "-e", "0", "-o", library, exports)


class WindowsProject(Project):
    def __init__(self, folder):
        installed("wine")
        _FOLDER.mkdir(parents=True, exist_ok=True)
        with open(_FOLDER / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (_FOLDER / "ready").exists():
                _build()
                (_FOLDER / "ready").touch()
            (_FOLDER / "python/Lib/site-packages/testcarve.pth").write_text(on_windows(REPOSITORY / "src"))
        super().__init__(folder)
        self.variables = _VARIABLES | {"WINEPATH": on_windows(_FOLDER / "python"), "LC_ALL": "C.UTF-8"}

    def environment(self, **variables):
        return super().environment(PYTHONDONTWRITEBYTECODE="", **variables)

    def run(self, program, *arguments, **options):
        assert program == "python"
        words = ("python.exe" if word == "python" else word for word in arguments)
        return super().run("wine", str(_FOLDER / "python/python.exe"), *words, **options)

    def testcarve(self, *arguments, **options):
        return self.run("python", "-P", "-m", "testcarve", *arguments, **options)
