"""The providers. Each is one module with what `_protocol.Provider` asks for, and a name in the settings."""

from importlib import import_module
from typing import cast, get_args

from testcarve.ai.providers._protocol import Provider
from testcarve.project.settings import ProviderName

NAMES: tuple[str, ...] = get_args(ProviderName)


def provider(name: str) -> Provider:
    return cast(Provider, import_module(f"{__name__}.{name}"))
