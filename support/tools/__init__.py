from support.guardrail import Finding, Refused, Risk
from support.tools.base import Arguments, Context, Failed, Result, Tool

__all__ = ["Arguments", "Context", "Failed", "Finding", "Refused", "Result", "Risk", "Tool"]
