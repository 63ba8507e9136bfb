from django.db import connection


def release_connection() -> None:
    """Hand a pooled connection back before waiting on the network."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
