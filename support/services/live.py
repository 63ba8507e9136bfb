"""Tells open pages that a run has changed, and shows them the text that the model is writing.

Both are hints: a page reads what changed from the rows, so a lost hint loses nothing.
On PostgreSQL they travel by NOTIFY and reach every server.
"""

import asyncio
import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import psycopg
from django.db import Error, connection, transaction
from django.utils import timezone

from support.models import SupportRun, statements

log = logging.getLogger(__name__)

_CHANNEL = "countersign_live"
# NOTIFY carries under 8,000 bytes. Longer text stops growing until the reply is stored.
_MAX_TEXT_BYTES = 7900


class Subscription:
    """One open page. Hints that arrive while it is busy are merged, not queued."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._ready = asyncio.Event()
        self._has_changed = False
        self._text: str | None = None

    def hint(self, text: str | None) -> None:
        with suppress(RuntimeError):  # Its event loop has closed.
            self._loop.call_soon_threadsafe(self._receive, text)

    def _receive(self, text: str | None) -> None:
        self._has_changed |= text is None
        self._text = text
        self._ready.set()

    async def next(self, seconds: float) -> tuple[bool, str | None]:
        """Wait for a hint, and return whether the run changed and its latest text."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ready.wait(), seconds)
        self._ready.clear()
        news = self._has_changed, self._text
        self._has_changed, self._text = False, None
        return news


class _Hub:
    def __init__(self) -> None:
        self.is_closing = False
        self._lock = threading.Lock()
        self._subscriptions: defaultdict[str, set[Subscription]] = defaultdict(set)
        self._is_watching = False

    @contextmanager
    def subscribe(self, run_id: uuid.UUID) -> Iterator[Subscription]:
        subscription = Subscription()
        with self._lock:
            self._subscriptions[run_id.hex].add(subscription)
            if not self._is_watching:
                self._is_watching = True
                threading.Thread(target=self._watch, name="live", daemon=True).start()
        try:
            yield subscription
        finally:
            with self._lock:
                self._subscriptions[run_id.hex].discard(subscription)
                if not self._subscriptions[run_id.hex]:
                    del self._subscriptions[run_id.hex]

    def deliver(self, key: str, text: str | None = None) -> None:
        with self._lock:
            subscriptions = list(self._subscriptions.get(key, ()))
        for subscription in subscriptions:
            subscription.hint(text)

    def close(self) -> None:
        """End every stream, since an open one keeps the server from stopping."""
        self.is_closing = True
        self._deliver_to_all()

    def _deliver_to_all(self) -> None:
        with self._lock:
            keys = list(self._subscriptions)
        for key in keys:
            self.deliver(key)

    def _watch(self) -> None:
        while True:
            try:
                self._listen() if connection.vendor == "postgresql" else self._poll()
            except (Error, psycopg.Error) as error:
                log.warning("Live updates lost the database, and will reconnect: %s", error)
                time.sleep(1)
            connection.close()
            with self._lock:
                if not self._subscriptions:
                    self._is_watching = False
                    return

    def _listen(self) -> None:
        with psycopg.connect(**connection.get_connection_params(), autocommit=True) as listener:
            listener.execute(f"LISTEN {_CHANNEL}")
            self._deliver_to_all()  # Whatever happened before we were listening.
            while self._subscriptions:
                for notification in listener.notifies(timeout=5):
                    key, has_text, text = notification.payload.partition(":")
                    self.deliver(key, text if has_text else None)

    def _poll(self) -> None:
        """Look for other processes' changes once a second, since SQLite has no NOTIFY."""
        seen: set[tuple[uuid.UUID, int]] = set()
        while self._subscriptions:
            time.sleep(1)
            lately = SupportRun.objects.filter(updated_at__gt=timezone.now() - timedelta(seconds=5))
            revisions = set(lately.values_list("id", "revision"))
            for run_id, _ in revisions - seen:
                self.deliver(run_id.hex)
            seen = revisions


hub = _Hub()


def change(run_id: uuid.UUID, update: str) -> list[tuple[Any, ...]]:
    """Runs an UPDATE of the run that ends with RETURNING. Pages hear if the transaction commits."""
    if statements.is_postgresql():
        return statements.fetch(f"{update}, pg_notify(%s, %s)", run_id, _CHANNEL, run_id.hex)
    transaction.on_commit(lambda: hub.deliver(run_id.hex))
    return statements.fetch(update, run_id)


def announce_text(run_id: uuid.UUID, text: str) -> None:
    if connection.vendor == "postgresql":
        fitting = text.encode()[:_MAX_TEXT_BYTES].decode(errors="ignore")
        statements.execute("SELECT pg_notify(%s, %s)", _CHANNEL, f"{run_id.hex}:{fitting}")
    else:
        hub.deliver(run_id.hex, text)
