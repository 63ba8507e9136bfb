"""Writes a time in a form that reads the same in every language."""

from datetime import datetime

from django.utils import timezone


def with_zone(at: datetime) -> str:
    return f"{timezone.localtime(at):%Y-%m-%d %H:%M %Z}"
