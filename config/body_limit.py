"""Refuses a large request body as it arrives. Django itself would first store all of it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from django.conf import settings

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

LINGER_SECONDS = 5


class BodyLimit:
    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self._application = application

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._application(scope, receive, send)
        limit = settings.UPLOAD_LIMITS.get(scope["path"], settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            return await _refuse(scope["path"], limit, receive, send, more_body=True)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            more_body = message.get("more_body", False)
            await _refuse(scope["path"], limit, receive, send, more_body=more_body)
            # Django reads the whole body before it answers, so it has sent nothing yet.
            return {"type": "http.disconnect"}

        return await self._application(scope, receive_within_limit, send)


async def _refuse(path: str, limit: int, receive: Receive, send: Send, *, more_body: bool) -> None:
    text, kind = f"The body is over {limit:,} bytes.", b"text/plain"
    if path.startswith("/api/"):
        text, kind = json.dumps({"error": text}), b"application/json"
    headers = [(b"content-type", kind), (b"content-length", b"%d" % len(text))]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": text.encode(), "more_body": True})
    # Many clients send everything before they read. Hanging up now would lose them the answer.
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_SECONDS):
            while more_body:
                more_body = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})
