"""A mark names a piece of code as it is now. An edit takes it away."""

from testcarve.model.digests import content_digest


def mark(name: str, digest: str) -> str:
    return content_digest(f"{name} {digest}".encode(errors="replace"))[:12]
