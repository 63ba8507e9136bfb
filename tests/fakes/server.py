"""A threaded HTTP server on loopback, for fakes of outside services to build on."""

import contextlib
import json
import socket
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class HttpRequest:
    method: str
    path: str
    headers: Message
    body: bytes

    @cached_property
    def json(self):
        return json.loads(self.body)


@dataclass
class HttpResponse:
    """A body that is not bytes is streamed, a chunk for each item."""

    status: int = 200
    body: bytes | Iterable[bytes] = b""
    headers: dict = field(default_factory=dict)


def json_response(value, status=200, headers=None):
    headers = {"Content-Type": "application/json", **(headers or {})}
    return HttpResponse(status, json.dumps(value).encode(), headers)


class HangUp(Exception):
    """Raise it while answering to drop the connection, as a network would."""


class FakeServer:
    """Subclasses write `respond`. It serves at `url` inside a `with` block.

    An exception in `respond` is raised again on leaving the block, so that a mistake in a test
    cannot pass for an outage.
    """

    def __init__(self):
        self.requests = []
        self._crashes = []
        self._stopping = threading.Event()

    def respond(self, request):
        raise NotImplementedError

    def pause(self, seconds):
        """Sleeps, unless the server is stopped first."""
        if seconds and self._stopping.wait(seconds):
            raise HangUp

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self._server.connections = set()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._crashes:
            raise self._crashes[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        except (HangUp, ConnectionError):
            pass
        except Exception as crash:
            self.server.fake._crashes.append(crash)
        finally:
            self.server.connections.discard(self.connection)

    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            raise HangUp  # The sender died or gave up part way.
        request = HttpRequest(self.command, self.path, self.headers, body)
        self.server.fake.requests.append(request)
        response = self.server.fake.respond(request)
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if isinstance(response.body, bytes):
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, response.body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format, *args):
        pass
