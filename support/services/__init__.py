"""The public way in from Python."""

from support.services.approvals import decide
from support.services.conversations import send_message
from support.services.outcomes import Outcome

__all__ = ["Outcome", "decide", "send_message"]
