"""Employees, one to a row."""

import re
from dataclasses import dataclass
from typing import IO

from support.importers import cells, table
from support.importers.cells import Row
from support.importers.table import Layout

PEOPLE = Layout(
    "a list of people",
    {
        "email": ["email", "email address", "work email"],
        "name": ["name", "full name"],
        "first_name": ["first_name"],
        "last_name": ["last_name"],
        "groups": ["groups", "group", "roles", "role"],
        "devices": ["devices", "device", "device_id"],
        "recovery_email": ["recovery_email", "recovery address"],
        "active": ["active", "is_active"],
    },
    required=["email"],
)


@dataclass(frozen=True)
class Person:
    """`None` is a column that the file lacks, so what is stored stays."""

    row: Row
    email: str
    first_name: str
    last_name: str
    groups: list[str] | None
    devices: list[str] | None
    recovery_email: str | None
    is_active: bool | None


def read(file: IO[bytes], *, encoding: str = "") -> list[Person]:
    sheet = table.read(file, [PEOPLE], encoding=encoding)
    people: dict[str, Person] = {}
    holders: dict[str, Person] = {}
    for number, filled in sheet.rows:
        person = _person(Row(sheet, number, filled))
        if (earlier := people.setdefault(person.email, person)) is not person:
            raise person.row.fault("email", f"row {earlier.row.number} has the same address.")
        for tag in person.devices or []:
            if (earlier := holders.setdefault(tag.lower(), person)) is not person:
                raise person.row.fault("devices", f"row {earlier.row.number} also has {tag}.")
    return list(people.values())


def _person(row: Row) -> Person:
    def listed(column: str) -> list[str] | None:
        if column not in row.table.headers:
            return None
        names = [name.strip() for name in re.split(r"[;,|\n]", row.text(column, 2000))]
        if any(len(name) > 64 for name in names):
            raise row.fault(column, "a name has more than 64 characters.")
        return list(filter(None, names))

    first_name, _, last_name = row.text("name", 150).partition(" ")
    has_recovery = "recovery_email" in row.table.headers
    return Person(
        row=row,
        email=row.read("email", cells.address),
        first_name=row.text("first_name", 150) or first_name,
        last_name=row.text("last_name", 150) or last_name.strip(),
        groups=listed("groups"),
        devices=listed("devices"),
        recovery_email=row.address("recovery_email") if has_recovery else None,
        is_active=row.choice("active", cells.TRUTHS) if "active" in row.cells else None,
    )
