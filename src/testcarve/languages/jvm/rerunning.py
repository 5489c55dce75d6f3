"""Runs failed tests in the sandbox with the recorder, for the inputs that their stack traces do not show."""

import tempfile
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from testcarve.languages.jvm import launching
from testcarve.languages.jvm.detecting import LANGUAGE
from testcarve.languages.jvm.lab import Lab
from testcarve.languages.jvm.project import JvmProject
from testcarve.model.evidence import Evidence
from testcarve.model.focus import EVERYTHING
from testcarve.record.reading import read_evidence
from testcarve.verify.sandbox import Sandbox


def rerun(project: JvmProject, tests: Collection[str]) -> Evidence:
    """Nothing of it is stored."""
    with Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox:
        folder = Path(tempfile.mkdtemp(dir=sandbox.temp))
        variables = launching.recorder_variables(project.root, project.settings, folder, EVERYTHING)
        with closing(Lab(project, sandbox, variables)) as lab:
            lab.run([(test, project.settings.generate.timeout) for test in tests])
        return read_evidence(project.root, [folder], LANGUAGE)
