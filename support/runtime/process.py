"""A long-lived process: a server, a worker or both, which drains on SIGTERM."""

import logging
import signal
import socket
import threading
import time
from types import FrameType

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import OperationalError, connection

from config.logs import redact
from support.monitoring import database
from support.providers.base import Rejected
from support.runtime.worker import Worker
from support.search import articles
from support.services import leases, live, providers
from support.tasks import Jobs

log = logging.getLogger(__name__)

DRAIN_SECONDS = 25


def require_migrated() -> None:
    try:
        database.try_connecting()
    except OperationalError as error:
        raise CommandError(f"Cannot reach the database: {redact(str(error))}") from None
    if database.unapplied_migrations():
        raise CommandError("The database is not up to date. Run the `migrate` command first.")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host} port {port}: {error}") from None
    # Inherited by each connection. Without it, small events wait on the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(*, listener: socket.socket | None, with_worker: bool) -> None:
    try:
        providers.current()
    except Rejected as error:
        raise CommandError(error) from None
    jobs = Jobs()
    worker = Worker(jobs)
    if with_worker:
        worker.start()
    connection.close()
    threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()

    # Uvicorn raises the signal again once it has stopped; that must not cut the drain short.
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    if listener:
        log.info("Serving on %s port %s.", *listener.getsockname()[:2])
        server = _Server(worker)
        server.run([listener])
        deadline = server.deadline
    else:
        log.info("The worker is ready.")
        stopping.wait()
        deadline = time.monotonic() + DRAIN_SECONDS

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    worker.stop()
    is_idle = worker.wait_until_idle(deadline)
    if not (leases.keeper.wait_until_idle(deadline - time.monotonic()) and is_idle):
        log.warning("Stopping with work unfinished. Another process will resume it.")


class _Server(uvicorn.Server):
    def __init__(self, worker: Worker) -> None:
        config = uvicorn.Config(
            "config.asgi:application",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)
        self._worker = worker
        self.deadline = 0.0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.deadline = self.deadline or time.monotonic() + DRAIN_SECONDS
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._worker.stop()
        live.hub.close()
        await super().shutdown(sockets)


def _warm_up() -> None:
    """Pay for slow imports and the search index now, not during the first person's message."""
    try:
        if settings.SUPPORT_MODEL != "builtin":
            __import__(settings.SUPPORT_MODEL.partition(":")[0])
        if settings.STRIPE_API_KEY:
            __import__("stripe")
        if settings.SLACK_BOT_TOKEN:
            __import__("support.slack.listeners")
        articles.warm()
    except Exception:
        log.exception("Warming up failed")
    finally:
        connection.close()
