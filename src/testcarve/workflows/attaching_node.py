"""One stay in running Node processes."""

from testcarve.languages.javascript import attaching
from testcarve.model.errors import TestcarveError
from testcarve.workflows.visiting import Visit, wait_until


class NodeVisit(Visit):
    def wake(self) -> None:
        """One after the other, as each opens the same port."""
        if "TESTCARVE_NODE_RECORDING" not in self._variables:
            raise TestcarveError("the project has no JavaScript to record; run this in the folder of its package.json")
        failures = self._folder / "failures.txt"
        for pid in (process.pid for process in self._family if process.way):
            try:
                attaching.join(pid, self._variables)
            except TestcarveError as error:
                self._problems.append(str(error))
                continue
            wait_until(lambda pid=pid: attaching.has("joined", pid, self._folder) or failures.exists())  # type: ignore[misc]
            if attaching.has("joined", pid, self._folder):
                self._joined.append(pid)
            else:
                said = failures.read_text("utf-8", "replace").strip() if failures.exists() else ""
                self._problems.append(said or f"process {pid} did not answer: its event loop is blocked")
                failures.unlink(missing_ok=True)

    def _ask_to_leave(self) -> None:
        attaching.ask_to_leave(self._folder)
