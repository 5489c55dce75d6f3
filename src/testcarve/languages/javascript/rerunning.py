"""Runs failed tests again under the recorder, in a sandbox of their own. The recording is not kept."""

import os
import subprocess
from collections.abc import Collection
from contextlib import suppress

from testcarve.languages.javascript import launching, runtime
from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.suite import commands
from testcarve.model.evidence import Evidence
from testcarve.model.focus import EVERYTHING
from testcarve.record.reading import read_evidence
from testcarve.verify.sandbox import Sandbox

_TIMEOUTS = 6


def rerun(project: NodeProject, tests: Collection[str]) -> Evidence:
    """A test may be a whole file."""
    with Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox:
        traces, cache, journals = (sandbox.temp / name for name in ("traces", "cache", "journals"))
        for folder in (traces, cache, journals):
            folder.mkdir()
        confinement = Confinement(project, sandbox)
        recording = launching.recorder_variables(sandbox.project, project.settings, traces, cache, EVERYTHING)
        variables = recording | confinement.guard(runtime.preloading(runtime.RECORDER))
        variables["TESTCARVE_RECORDING_SALT"] = os.urandom(16).hex()
        process = commands.start_confined(confinement, commands.only(project, tests), journals, variables, files=[])
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TIMEOUTS * project.settings.generate.timeout)
        sandbox.stop(process)
        return read_evidence(project.root, [traces], launching.LANGUAGE)
