"""What testcarve keeps under .testcarve/."""

from testcarve.store.store import Recording, Store

__all__ = ["Recording", "Store"]
