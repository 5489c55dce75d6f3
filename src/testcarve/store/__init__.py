"""What testcarve keeps under .testcarve/."""

from testcarve.store.store import Recording, Store, traces_folder

__all__ = ["Recording", "Store", "traces_folder"]
