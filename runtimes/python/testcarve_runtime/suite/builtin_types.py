"""Changes an attribute of a built-in type, which `setattr` refuses to do."""

from __future__ import annotations

import gc
import sys


def set_in_type(kind: type, name: str, value: object) -> None:
    """Only before the program starts, as code that has run may have cached the old one."""
    (namespace,) = gc.get_referents(vars(kind))
    namespace[name] = value
    vars(sys)["_clear_type_cache" if sys.version_info < (3, 13) else "_clear_internal_caches"]()
