from django.db import DEFAULT_DB_ALIAS, connections


def release_connection() -> None:
    """Hand a pooled connection back before waiting on the network."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
