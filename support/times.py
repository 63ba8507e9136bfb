"""The site's date, and times in a form that reads the same in every language."""

from datetime import date, datetime

from django.utils import timezone


def today() -> date:
    """Return the date in `TIME_ZONE`, whichever zone is active."""
    return timezone.localdate(timezone=timezone.get_default_timezone())


def with_zone(at: datetime) -> str:
    return f"{timezone.localtime(at):%Y-%m-%d %H:%M %Z}"
