"""Shows open pages a reply while the model is still writing it."""

import logging
import time
import uuid

from django.db import DatabaseError

from support.backends.pool import release_connection
from support.providers.base import Unavailable
from support.services import live
from support.services.checking import grammar, markup
from support.services.checking.check import Check
from support.text import storable

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 0.05


class Stream:
    """Shows the text so far: the first piece at once, the rest at a steady pace.

    With a check, it shows only whole sentences that have passed, and none after one that has not.
    One that `is_held` from the start shows nothing.
    """

    def __init__(
        self, run_id: uuid.UUID, mark: str, check: Check | None, *, is_held: bool = False
    ) -> None:
        self._run_id, self._mark, self._check = run_id, mark, check
        self._text, self._shown, self._next_at = "", "", 0.0
        self._judged = 0
        self._is_held = is_held
        self.is_abandoned = False

    def add(self, piece: str) -> None:
        if self.is_abandoned:
            raise Unavailable("Nobody is waiting for this reply any longer.")
        self._text += storable(piece)
        if not piece or self._is_held or time.monotonic() < self._next_at:
            return
        try:
            text = self._passed(self._check) if self._check else self._text
            if text == self._shown:
                return  # The check hands back any connection that it took.
            self._shown, self._next_at = text, time.monotonic() + INTERVAL_SECONDS
            live.announce_text(self._run_id, text)
        except DatabaseError as error:
            log.warning("Streamed text could not be shown: %s", error)
        release_connection()

    def _passed(self, check: Check) -> str:
        settled = self._text[: markup.settled_length(self._text, self._judged)]
        if (end := grammar.last_sentence_end(settled, self._judged)) == self._judged:
            return self._shown
        self._judged = end
        text = markup.without_notices(settled[:end], self._mark).strip()
        self._is_held = not check.passes_so_far(text, len(self._shown))
        return self._shown if self._is_held else text
