"""The JVM's `SuiteRunner`."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from testcarve.languages.journals import Journals
from testcarve.languages.jvm import runtime
from testcarve.languages.jvm.detecting import BUILD_FILE, is_source
from testcarve.languages.jvm.project import open_project
from testcarve.languages.jvm.rig import JvmRig
from testcarve.languages.jvm.sources import source_index
from testcarve.languages.jvm.suite.code import JvmCode
from testcarve.languages.jvm.suite.coverage import reported
from testcarve.languages.jvm.suite.index import Outlines
from testcarve.languages.jvm.suite.ripples import PACKED, JvmRipples
from testcarve.languages.watching import Launch, outcome, watch
from testcarve.model.coverage import FileArcs, FileCoverage
from testcarve.model.digests import content_digest
from testcarve.model.impact import SUITE, DependencyMap, Difference, Link, Measures, Observed, Plan, Ripples, Stamp
from testcarve.model.protection import Code
from testcarve.model.suite import Reason
from testcarve.project.settings import Settings
from testcarve.project.temporary import temporary_folder
from testcarve.store import Store

# Raise it when the tracker comes to mean something else: every test then runs once more.
_MAP_FORMAT = "jvm 1"
_OF_THE_OUTCOME = re.compile(r"-[DP](?!test=|groups=|excludedGroups=).*")
_COMMON_VARIABLES = ("TZ", "LANG", "LC_ALL", "JAVA_HOME", runtime.OPTIONS, "SPRING_PROFILES_ACTIVE")


class JvmRunner:
    def __init__(
        self, root: Path, settings: Settings, store: Store, arguments: Sequence[str] = (), keep_stdout: bool = False
    ) -> None:
        self.project, self._arguments, self._keep_stdout = open_project(root, settings), arguments, keep_stdout
        self._outlines = Outlines(root, store)

    def warm_up(self) -> None:
        """There is nothing to get ready."""

    def conditions(self) -> dict[str, str]:
        java = (runtime.java_home() / "bin").resolve()
        return {
            "the JDK": content_digest(os.fsencode(f"{java} {java.stat().st_mtime_ns}")),
            "the build's options": content_digest(
                ascii(list(filter(_OF_THE_OUTCOME.fullmatch, self._arguments))).encode()
            ),
            "the setting test.runner": self.project.settings.test.runner,
            "the way that testcarve follows tests": _MAP_FORMAT,
        }

    def run(
        self,
        files: Mapping[str, Stamp],
        plan: Plan,
        measures: Measures,
        tick: Callable[[int, int], None],
        ahead: Callable[[Observed], None],
    ) -> Observed:
        project, is_whole = self.project, all(map(_OF_THE_OUTCOME.fullmatch, self._arguments))
        with temporary_folder() as temp:
            journals = Journals(temp)
            settings = {
                "root": str(project.root),
                "folder": str(journals.folder),
                "adapters": str(runtime.ADAPTERS),
                "sources": source_index(project.root, filter(is_source, files))[0],
                "plan": plan,
                "secret_names": project.settings.privacy.secret_names,
                "whole_files": is_whole,
                **vars(measures),
            }
            (file := journals.folder / "tracking.json").write_bytes(msgspec.json.encode(settings))
            command = [*project.tool.test_command(project.root, journals.folder, measures.coverage), *self._arguments]
            launch = Launch(
                command,
                runtime.with_agent("track", file),
                project.root,
                project.settings.test.timeout,
                self._keep_stdout,
            )
            status = watch(launch, journals, tick)
        observed = outcome(journals, status, project.tool.NAME)
        if status == 0 and not journals.found:
            problem = f"{project.tool.NAME} ran no test of JUnit in a JVM of its own"
            cause = project.tool.why_junit5_is_skipped(project.root) if project.test_files else None
            observed.ending, observed.problem = "failed", f"{problem}. {cause}" if cause else problem
        observed.whole_files &= status == 0
        observed.whole_suite = observed.whole_files
        _add_trails(observed, journals)
        return observed

    def counted_files(self, run: Collection[str]) -> list[str]:
        return self.project.sources

    def coverage(self, files: Mapping[str, FileArcs]) -> list[FileCoverage]:
        return reported(replace(self.project), files)

    def watched(self, known: DependencyMap) -> set[str]:
        return set()

    def ripples(self, files: Mapping[str, Stamp], known: DependencyMap) -> JvmRipples:
        return JvmRipples(known, self._outlines, lambda: self._outlines.index(files))

    def remember(self, contents: Mapping[str, bytes]) -> None:
        self._outlines.learn(contents)

    def importers(self, files: Mapping[str, Stamp], differences: Sequence[Difference]) -> dict[str, list[Reason]]:
        ripples = self.ripples(files, DependencyMap())
        changes = {change.path: change.step.text for change in reversed(ripples.changes(differences)) if change.path}
        before = {each.node.removeprefix("file:"): each.before for each in differences}
        index, found = ripples.index, dict[str, list[Reason]]()
        tests = [path for path, outline in index.outlines.items() if any(u.kind == "test" for u in outline.units)]
        for path, text in changes.items():
            users = (
                index.users(path, None if path in files else self._outlines.of(path, before[path]))
                if is_source(path)
                else {}
            )
            for test in (
                test
                for test in tests
                if test in users or (not users and (BUILD_FILE.search(path) or PACKED.search(path)))
            ):
                why = f"{test} uses {users[test]}" if users.get(test) else "any test may depend on it"
                found.setdefault(test, []).append(Reason((text, why) if test != path else (text,), path))
        return found

    def prepare(self, files: Mapping[str, Stamp]) -> None:
        self._outlines.keep_only(files)

    def gone(self, files: Mapping[str, Stamp], contexts: Iterable[str]) -> set[str]:
        of_files = (each for each in contexts if each.startswith(("import:", "collect:")))
        return {context for context in of_files if context.partition(":")[2] not in files}

    def code(self, ripples: Ripples, files: Mapping[str, Stamp], tests: Collection[str]) -> JvmCode:
        assert isinstance(ripples, JvmRipples)
        return JvmCode(ripples.index, files, tests)

    def rig(self, code: Code, collected: Sequence[str], read: Collection[str]) -> JvmRig:
        return JvmRig(replace(self.project), collected, read)


def _add_trails(observed: Observed, journals: Journals) -> None:
    trails: dict[str, set[Link]] = defaultdict(set, {SUITE: {(f"variable:{name}", "") for name in _COMMON_VARIABLES}})
    for journal in journals.leaders.values():
        for context, numbers in journal.trails.items():
            trails[context].update(journal.links[number] for number in numbers)
        for context, by_path in journal.arcs.items():
            for path, arcs in by_path.items():
                observed.arcs.setdefault(context, {}).setdefault(path, set()).update(arcs)
    for id in (id for id, result in observed.results.items() if result.status == "skipped"):
        trails[f"test:{id}"].add((f"skipped:{id}", ""))  # it entered nothing, not even itself
    observed.trails = dict(trails)
