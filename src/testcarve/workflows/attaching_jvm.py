"""One stay in running JVMs."""

from testcarve.languages.jvm import attaching, launching
from testcarve.model.errors import TestcarveError
from testcarve.workflows.visiting import Visit


class JvmVisit(Visit):
    def wake(self) -> None:
        if not (settings := self._folder.resolve() / launching.SETTINGS).exists():
            raise TestcarveError(
                "the project has no classes to record; run this in the folder of its pom.xml or Gradle build"
            )
        for pid in (process.pid for process in self._family if process.way):
            try:
                attaching.join(pid, settings, self._variables.get(launching.WHEN, ""))
                self._joined.append(pid)
            except TestcarveError as error:
                self._problems.append(str(error))

    def _goes_on(self) -> bool:
        """A recorder that hears nothing for a while takes its visitor for dead, and leaves."""
        (self._folder / launching.SETTINGS).touch()
        return super()._goes_on()

    def _ask_to_leave(self) -> None:
        launching.switch_off(self._folder)
