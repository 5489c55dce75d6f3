"""The command that would get a function protected."""

from testcarve.protect.verdicts import Assessment


def next_command(assessment: Assessment, target: str, is_recorded: bool) -> str:
    """Empty if there is nothing to do. `is_recorded`: a recording has calls of the function as it is now."""
    if assessment.verdict == "protected" or assessment.doubt == "idle":
        return ""
    if assessment.doubt in ("unproven", "stale"):
        return f"testcarve prove {target}"
    return f"testcarve generate {target} --apply{'' if is_recorded else ' -- CMD'}"
