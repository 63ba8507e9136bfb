"""The entry point of both `manage.py` and the installed `countersign` command."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from config import logs


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    logs.capture_uncaught()
    try:
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
