"""Which sources are recorded."""

from collections.abc import Sequence, Set

from testcarve.project.settings import Settings


def to_record(sources: Sequence[str], settings: Settings, excluded: Set[str]) -> list[str]:
    """Those that are `excluded` stay out, unless the settings bring them back."""
    if not (sources and (settings.record.include or settings.record.exclude)):
        return [path for path in sources if path not in excluded]
    from testcarve.project.globs import select_files

    return select_files(sources, settings.record.include, settings.record.exclude, excluded)
