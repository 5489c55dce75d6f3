"""What recording a JVM on another machine needs: the files of the kit, and what may come back."""

import re

from testcarve.languages.jvm import runtime
from testcarve.record.vetting import Rules

RUNNER = runtime.AGENT.name
FILES = {RUNNER: runtime.AGENT}

_NEVER = re.compile(r"(?!)")

# A name is only ever looked up among the compiled classes, and no code but the project's own is called by one.
RULES = Rules(
    name=re.compile(r".*:.*"),
    dotted=re.compile(r"java\.[\w.]+|[\w$ -]*"),
    is_identifier=lambda name: name.replace("$", "_").isidentifier(),
    modules=lambda source: (source["module"],),
    runs_on_import=_NEVER,
    runs_things=_NEVER,
    plainest={"foreign": "java.lang:Object", "error": "java.lang:RuntimeException"},
)
