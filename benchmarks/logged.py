"""Settings for a server that adds a line to the file QUERY_LOG for each query it makes."""

import os

from django.db.backends.signals import connection_created

from config.settings import *  # noqa: F403

_log = os.open(os.environ["QUERY_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _count(execute, *query):
    os.write(_log, b"\n")
    return execute(*query)


def _watch(connection, **kwargs):
    connection.execute_wrappers[:] = [_count]


connection_created.connect(_watch)
