"""Django's PostgreSQL backend, with a check of pooled connections that costs no round trip."""

import selectors
from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: Any) -> Any:
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool or not _has_input(connection):
                return connection
            # A server says nothing to an idle connection except goodbye.
            connection.close()
            self.pool.putconn(connection)


def _has_input(connection: Any) -> bool:
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
