"""The provider that serves when there is no key. It is no language model."""

from support.providers.builtin.provider import BuiltinProvider

__all__ = ["BuiltinProvider"]
