"""A run's results as JUnit XML."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from testcarve.model.suite import Result, Run

_TAGS = {
    "failed": "failure",
    "timed-out": "failure",
    "infrastructure-error": "error",
    "skipped": "skipped",
    "cached-pass": "skipped",
    "cancelled": "skipped",
}
_MESSAGES = {"cached-pass": "cached pass: nothing that it depends on has changed", "cancelled": "it did not get to run"}
_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]"


def junit_xml(run: Run, results: Sequence[Result]) -> bytes:
    """A run that went wrong as a whole gets an error of its own, so that no reader takes it for green."""
    if run.problem:
        results = [*results, Result("", "infrastructure-error", error=run.problem, group="testcarve", name="run")]
    tags = [_TAGS.get(result.status) for result in results]
    counts = {"failures": tags.count("failure"), "errors": tags.count("error"), "skipped": tags.count("skipped")}
    facts = {"name": "testcarve", "tests": len(results), **counts, "time": f"{run.seconds:.3f}"}
    suite = SubElement(top := Element("testsuites"), "testsuite", {name: str(value) for name, value in facts.items()})
    for result, tag in zip(results, tags, strict=True):
        case = SubElement(suite, "testcase", classname=result.group, name=result.name, time=f"{result.seconds:.3f}")
        if tag is not None:
            message = _MESSAGES.get(result.status, result.error)
            SubElement(case, tag, type=result.status, message=message).text = result.detail
    text = re.sub(_NOT_IN_XML, lambda found: f"#x{ord(found[0]):02X}", tostring(top, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
