"""JavaScript's `SuiteRunner`."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE, is_for_tests
from testcarve.languages.javascript.project import open_project
from testcarve.languages.javascript.reading import arcs_of
from testcarve.languages.javascript.suite import commands
from testcarve.languages.javascript.suite.code import NodeCode
from testcarve.languages.javascript.suite.index import Index
from testcarve.languages.javascript.suite.outlines import Outlines
from testcarve.languages.javascript.suite.ripples import SETTINGS, NodeRipples
from testcarve.languages.javascript.suite.trails import add_trails
from testcarve.languages.journals import Journals
from testcarve.languages.watching import Launch, outcome, watch
from testcarve.model.coverage import FileArcs, FileCoverage
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.model.impact import DependencyMap, Difference, Measures, Observed, Plan, Ripples, Stamp
from testcarve.model.protection import Code
from testcarve.model.suite import Reason, Result
from testcarve.project.files import content_of
from testcarve.project.settings import Settings
from testcarve.project.temporary import temporary_folder
from testcarve.store import Store

if TYPE_CHECKING:
    from testcarve.languages.javascript.suite.rig import NodeRig

# Raise it when the tracker comes to mean something else: every test then runs once more.
_MAP_FORMAT = "node 2"
_LINE = -1
# What npm, pnpm and Yarn write once they have installed.
_INSTALLED = (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")
_RUNNING_NOTHING = re.compile(r"-h|--(help|version|listTests|showConfig|clearCache|dry-run|watch(All)?|ui)")
_OF_THE_OUTCOME = re.compile(r"-[cr]|--(config|root|env|require|import|loader|experimental|setup|.*[tT]imeout|mode).*")


class NodeRunner:
    def __init__(
        self, root: Path, settings: Settings, store: Store, arguments: Sequence[str] = (), keep_stdout: bool = False
    ) -> None:
        self.project = open_project(root, settings)
        self._root, self._store, self._arguments, self._keep_stdout = root, store, arguments, keep_stdout
        self._outlines = Outlines(root, store)
        self._listed = store.shelf("node test files", dict[str, str])  # the digest at which all its tests were found
        self._just_listed: dict[str, str] = {}

    def warm_up(self) -> None:
        """There is nothing to get ready."""

    def conditions(self) -> dict[str, str]:
        node, words = self.project.node.resolve(), [*self._arguments, ""]
        options = [words[at : at + 2] for at, word in enumerate(words) if _OF_THE_OUTCOME.fullmatch(word)]
        folders = (folder / "node_modules" for folder in (self._root, *self._root.parents))
        installed = b"".join(content_of(folder / name) or b"" for folder in folders for name in _INSTALLED)
        return {
            "Node": content_digest(os.fsencode(f"{node} {node.stat().st_size}")),
            "what is installed": content_digest(installed),
            "the runner's options": content_digest(ascii(options).encode()),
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
        for option in filter(_RUNNING_NOTHING.fullmatch, self._arguments):
            raise UsageError(f"with {option} the runner makes no single run; give it to the runner yourself")
        project = self.project
        start = commands.Start(project, self._arguments, self._spared(files, plan))
        command = [str(project.node), *commands.command(start)]
        self._store.cache_folder.mkdir(exist_ok=True)
        settings = {
            "root": os.path.join(self._root.resolve(), ""),
            "cache": str(self._store.cache_folder.resolve()),
            "files": [path for path in files if SOURCE.search(path) and not SETTINGS.search(path)],
            "runtime": f"suite {runtime.TRACKER.stat().st_mtime_ns} {measures.coverage}",
            **vars(measures),
        }
        with temporary_folder() as temp:
            journals, options = Journals(temp), os.environ.get("NODE_OPTIONS", "")
            variables = commands.variables(start, journals.folder, plan, options, **settings)
            launch = Launch(command, variables, self._root, project.settings.test.timeout, self._keep_stdout)
            status = watch(launch, journals, tick)
        has_no_more = status == 0 and bool(start.spared) and not journals.found
        observed = Observed("passed") if has_no_more else outcome(journals, status, project.framework)
        observed.has_collected |= has_no_more
        observed.unopened = set() if self._arguments else set(start.spared)
        if status != 0:  # a file may have been cut short, or never have been loaded
            observed.whole_files &= observed.ending == "failed" and status is not None
        observed.whole_suite = observed.whole_files and not (self._arguments or start.spared)
        observed.whole_suite &= status == 0 or _has_met_all(observed, plan, self._listed.get() or {}, files)
        if observed.ending == "failed" and (error := observed.problem):  # such as an unhandled rejection
            for path in {result.path for result in observed.results.values()}:
                observed.results[path] = Result(path, "infrastructure-error", 0, error, group=path, name=path)
        add_trails(observed, journals, self._index(files))
        found = {result.path for result in observed.found.values()} if observed.whole_files else ()
        self._just_listed = {path: files[path].digest for path in found if path in files and not self._arguments}
        return observed

    def counted_files(self, run: Collection[str]) -> list[str]:
        """The program's files that have run, and the others below the same folders of the root."""
        tops = {path.partition("/")[0] for path in run if not is_for_tests(path)}
        sources = (path for path in self.project.files if SOURCE.search(path) and not is_for_tests(path))
        return [path for path in sources if path.partition("/")[0] in tops]

    def coverage(self, files: Mapping[str, FileArcs]) -> list[FileCoverage]:
        sources = [(path, content_of(self._root / path) or b"") for path in files]
        found = zip(files.items(), arcs_of(sources), strict=True)
        return [
            FileCoverage(
                path,
                taken.digest,
                tuple(sorted(every.lines)),
                tuple(sorted(every.lines.difference(line for start, line in taken.arcs if start == _LINE))),
                tuple(sorted(every.branches)),
                tuple(sorted(every.branches.difference(taken.arcs))),
            )
            for (path, taken), every in found
            if not every.error
        ]

    def watched(self, known: DependencyMap) -> set[str]:
        """Git usually ignores these."""
        return {f"file:{name}" for name in (".env", ".env.local", ".env.test", ".env.test.local")}

    def ripples(self, files: Mapping[str, Stamp], known: DependencyMap) -> NodeRipples:
        is_one_process = self.project.framework == "mocha"
        return NodeRipples(known, self._outlines, lambda gone: self._index(files, gone), is_one_process)

    def remember(self, contents: Mapping[str, bytes]) -> None:
        self._outlines.learn(contents)

    def importers(self, files: Mapping[str, Stamp], differences: Sequence[Difference]) -> dict[str, list[Reason]]:
        ripples = self.ripples(files, DependencyMap())
        changes = {change.path: change.step.text for change in reversed(ripples.changes(differences)) if change.path}
        index, found = ripples.index, dict[str, list[Reason]]()
        tests = [path for path, outline in index.outlines.items() if any(u.kind == "test" for u in outline.units)]
        for path, text in changes.items():
            loaders = index.loaders(path)
            is_unknown = not SOURCE.search(path) and len(loaders) == 1 and not path.endswith(".md")
            is_for_all = is_unknown or any(map(SETTINGS.search, loaders))
            for test in (test for test in tests if test in loaders or is_for_all):
                why = f"{test} imports {loaders[test]}" if loaders.get(test) else "any test may depend on it"
                found.setdefault(test, []).append(Reason((text, why) if test != path else (text,), path))
        return found

    def prepare(self, files: Mapping[str, Stamp]) -> None:
        self._outlines.keep_only(files)
        listed = (self._listed.get() or {}) | self._just_listed
        self._listed.put({"": {path: digest for path, digest in listed.items() if path in files}})

    def gone(self, files: Mapping[str, Stamp], contexts: Iterable[str]) -> set[str]:
        of_files = (each for each in contexts if each.startswith(("import:", "collect:")))
        return {context for context in of_files if context.partition(":")[2] not in files}

    def code(self, ripples: Ripples, files: Mapping[str, Stamp], tests: Collection[str]) -> NodeCode:
        assert isinstance(ripples, NodeRipples)
        return NodeCode(ripples.index, ripples.known, files, tests)

    def rig(self, code: Code, collected: Sequence[str], read: Collection[str]) -> "NodeRig":
        from testcarve.languages.javascript.suite.rig import NodeRig

        return NodeRig(self.project, self._arguments, code.checks, read)

    def _index(self, files: Mapping[str, Stamp], gone: Collection[str] = ()) -> Index:
        linked = (self.project.installed(name) for name in self.project.declared)
        own = {folder.name for folder in linked if folder and "node_modules" not in folder.resolve().parts}
        libraries = {name for name in self.project.declared if name.rpartition("/")[2] not in own}
        return Index(self._outlines.of_files(files), {*files, *gone}, libraries)

    def _spared(self, files: Mapping[str, Stamp], plan: Plan) -> list[str]:
        """The files of which every test is known, and none is to run."""
        wanted = {id.partition("::")[0] for id, rank in plan.ranks.items() if rank is not None}
        known = {id.partition("::")[0] for id in plan.ranks}
        listed = (self._listed.get() or {}) if plan.ranks else {}
        same = {path for path in known if path in files and listed.get(path) == files[path].digest}
        others = [path for path in files if TEST_FILE.search(path) and SOURCE.search(path)] if plan.new_in else []
        unasked = set(others).difference(plan.new_in or ())
        return [] if self.project.framework == "mocha" else sorted((same | unasked) - wanted)


def _has_met_all(observed: Observed, plan: Plan, listed: Collection[str], files: Collection[str]) -> bool:
    """A runner that is told to bail, or that cannot load a file, may never get to the others."""
    met = {id.partition("::")[0] for id in (*observed.found, *observed.results)}
    return met.issuperset(path for path in (*listed, *(id.partition("::")[0] for id in plan.ranks)) if path in files)
