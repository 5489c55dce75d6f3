"""The language server. docs/language-server.md has its protocol."""

_LANGUAGES = ["python", "javascript", "javascriptreact", "typescript", "typescriptreact", "java", "kotlin"]
PROTOCOL = 1  # raise it when a command or a notification changes so that an older client would misread it


def description() -> dict[str, object]:
    from importlib.metadata import version

    return {"version": version("testcarve"), "protocol": PROTOCOL, "languages": _LANGUAGES}
