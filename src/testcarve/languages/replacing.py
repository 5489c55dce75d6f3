"""Makes a replacement in the bytes of a file."""

from testcarve.model.advice import Replace
from testcarve.model.errors import UsageError


def replaced(content: bytes, edit: Replace, encoding: str) -> bytes:
    """In the file's own encoding and line ends."""
    try:
        old, new = (text.replace("\r\n", "\n").encode(encoding) for text in (edit.old, edit.new))
    except UnicodeError as error:
        raise UsageError(f"{edit.path} is in {encoding}, which cannot hold the new text") from error
    if b"\r\n" in content and (b"\n" not in old or old not in content):
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    if not old or (times := content.count(old)) != 1:
        raise UsageError(f"{edit.path} has the text to replace {times if old else 0} times, not once")
    return content.replace(old, new)
