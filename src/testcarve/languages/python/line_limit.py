"""The length above which a project's linter complains of a line."""

from testcarve.languages.python.tool_settings import ToolSettings

_LONG_LINE_RULE = "E501"


def ruff_limit(settings: ToolSettings, place: tuple[str, ...], line_length: int) -> int | None:
    """None unless ruff, whose settings are at `place`, is set to check the length of lines. By default it is not."""

    def lint(*keys: str) -> object:
        return settings.get(*place, "lint", *keys) or settings.get(*place, *keys)

    def closeness(*keys: str) -> int:
        """Of a selector and an ignore that both take in a rule, the longer wins."""
        lists = (listed for key in keys if isinstance(listed := lint(key), list))
        selectors = ("" if selector == "ALL" else str(selector) for listed in lists for selector in listed)
        return max((len(selector) for selector in selectors if _LONG_LINE_RULE.startswith(selector)), default=-1)

    if closeness("select", "extend-select") <= closeness("ignore", "extend-ignore"):
        return None
    own = lint("pycodestyle", "max-line-length")
    return own if isinstance(own, int) else line_length
