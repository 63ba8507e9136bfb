"""The tools that exist. Nothing is discovered: installing a package gives the agent no tool."""

from typing import Any

from support.guardrail import Caller
from support.tools.base import Tool
from support.tools.handoff import HandoffToHuman
from support.tools.help import SearchHelp
from support.tools.it.access import ProvisionAccess
from support.tools.it.devices import ExecuteRemoteCommand, RunDeviceDiagnostic
from support.tools.it.passwords import ResetPassword
from support.tools.it.records import ListMyRecords
from support.tools.it.tickets import CheckTicketStatus, CreateSupportTicket
from support.tools.orders import GetOrder, ListOrders
from support.tools.refunds import IssueRefund

_SHIPPED: dict[str, Tool[Any]] = {
    tool.name: tool
    for tool in (
        SearchHelp(),
        ListOrders(),
        GetOrder(),
        IssueRefund(),
        ListMyRecords(),
        ResetPassword(),
        ProvisionAccess(),
        RunDeviceDiagnostic(),
        ExecuteRemoteCommand(),
        CreateSupportTicket(),
        CheckTicketStatus(),
        HandoffToHuman(),
    )
}


def everything() -> list[Tool[Any]]:
    return list(_SHIPPED.values())


def find(name: str, desk: str | None = None) -> Tool[Any] | None:
    tool = _SHIPPED.get(name)
    return tool if tool and (desk is None or desk in tool.desks) else None


def available_to(caller: Caller, desk: str) -> list[Tool[Any]]:
    return [tool for tool in everything() if desk in tool.desks and caller.has(tool.permission)]
