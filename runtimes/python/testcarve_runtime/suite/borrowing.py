"""Imports coverage.py: the project's own, or else the one that came with testcarve."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from typing import Any


def import_coverage(spare: str) -> Any:
    """`spare` is the folder of testcarve's package. Nothing else of testcarve's environment becomes importable."""
    found = find_spec("coverage")
    if found is None or found.origin is None:  # a folder of reports is no package
        spec = spec_from_file_location("coverage", os.path.join(spare, "__init__.py"))
        assert spec is not None and spec.loader is not None
        sys.modules["coverage"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
    return __import__("coverage")
