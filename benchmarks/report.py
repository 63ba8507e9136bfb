"""A figure is a row of the tables in docs/performance.md."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str = ""
    is_met: bool = True

    def __str__(self):
        missed = "" if self.is_met else " **missed**"
        return f"| {self.name} | {self.measured}{missed} | {self.target} |"


def at_most(name, value, limit, form):
    return Figure(name, form.format(value), f"at most {form.format(limit)}", value <= limit)
