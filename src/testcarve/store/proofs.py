"""Keeps what breaking each function has shown."""

from collections.abc import Collection

from testcarve.model.protection import Proof, Proofs
from testcarve.store.store import Store


class ProofStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.proofs = store.shelf("proofs", Proof)  # by symbol
        self.footings = store.shelf("footings", list[str])

    def add(self, proofs: Proofs) -> None:
        with self._store.transaction():
            self.proofs.put(proofs.by_symbol)
            self.footings.put(proofs.footings)

    def tidy(self, gone: Collection[str] = ()) -> None:
        """Drops the proofs of these symbols, and the footings that no witness stands on."""
        with self._store.transaction():
            self.proofs.drop(gone)
            used = {witness.footing for proof in self.proofs.all().values() for witness in proof.witnesses}
            self.footings.drop(set(self.footings.names()) - used)
