"""The `--model` option of `replay` and `evaluate`."""

from django.core.management import CommandError

from support.providers.base import Provider, Rejected
from support.services import providers


def provider_named(model: str) -> Provider:
    try:
        return providers.named(model)
    except Rejected:
        message = f"The model is {model!r}; it must be anthropic:NAME, openai:NAME or builtin."
        raise CommandError(message, returncode=2) from None
