"""Finds a provider's key. It is never written to a file."""

import os

from testcarve.ai.providers import provider
from testcarve.ai.providers._sdks import load
from testcarve.model.errors import UsageError

_SERVICE = "testcarve"


def find_key(name: str, from_editor: str | None) -> str | None:
    about, keyring = provider(name).ABOUT, load("keyring")
    if about.key_variable is None:
        return None
    try:
        key = (from_editor or os.environ.get(about.key_variable) or keyring.get_password(_SERVICE, name) or "").strip()
    except keyring.errors.KeyringError:  # there is none here, or it is locked
        key = ""
    if not key and about.needs_key:
        raise UsageError(f"there is no key for {about.label}; set {about.key_variable}, or run `testcarve ai key`")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"the key for {about.label} holds a character that no key has; copy it again")
    return key or None


def keep_key(name: str, key: str) -> None:
    keyring = load("keyring")
    try:
        keyring.set_password(_SERVICE, name, key.strip())
    except keyring.errors.KeyringError as error:
        variable = provider(name).ABOUT.key_variable
        raise UsageError(f"no keyring takes it here ({type(error).__name__}); set {variable} instead") from None
