"""Fleet's device management. It only queues a lock or a wipe, and has no restart."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from pydantic import BaseModel, ValidationError

from support.backends import http
from support.backends.errors import NoAnswer
from support.models import Device
from support.text import storable

# Each command, and the `device_status` that it leads to.
COMMANDS = {"lock": "locked", "wipe": "wiped"}
# How long to leave a request that got no answer before asking what became of it.
SETTLING_TIME = timedelta(seconds=5)
_NANOSECONDS_IN_A_DAY = 86_400 * 10**9
_MOST_DAYS = 10_000


class _Management(BaseModel):
    device_status: str | None = None
    pending_action: str | None = None


class Host(BaseModel):
    os_version: str = ""
    percent_disk_space_available: float | None = None
    disk_encryption_enabled: bool | None = None
    uptime: int | None = None
    detail_updated_at: datetime | None = None
    mdm: _Management = _Management()

    def has_taken(self, command: str) -> bool:
        return self.mdm.pending_action == command or self.mdm.device_status == COMMANDS[command]


def manages(device: Device) -> bool:
    return bool(settings.FLEET_URL) and device.fleet_id is not None


def read(host_id: int | None) -> Host:
    try:
        return Host.model_validate(_send("GET", f"hosts/{host_id}").get("host"))
    except ValidationError as error:
        raise NoAnswer("Fleet's answer does not describe a host.") from error


def refresh(device: Device) -> Host:
    """Bring the inventory's last report up to Fleet's."""
    host = read(device.fleet_id)
    free, updated = host.percent_disk_space_available, host.detail_updated_at
    # Fleet dates a host that has never reported to the start of 2000.
    has_reported = updated is not None and updated.astimezone(UTC).year > 2000
    days = host.uptime // _NANOSECONDS_IN_A_DAY if host.uptime else None
    report: dict[str, Any] = {
        "reported_at": updated if has_reported else None,
        "os": storable(host.os_version)[:200],
        "disk_free_percent": _up_to(100, free) if has_reported else None,
        "uptime_days": _up_to(_MOST_DAYS, days),
        "is_encrypted": host.disk_encryption_enabled,
    }
    if status := host.mdm.device_status:
        report["state"] = status if status in Device.State.values else Device.State.IN_USE
    Device.objects.filter(pk=device.pk).update(**report)
    device.refresh_from_db()
    return host


def _up_to(most: int, figure: float | None) -> int | None:
    """A device can report anything. What cannot be true is unknown."""
    return round(figure) if figure is not None and 0 <= figure <= most else None


def queue(host_id: int, command: str) -> None:
    _send("POST", f"hosts/{host_id}/{command}")


def check() -> str:
    return f"{_send('GET', 'hosts/count').get('count')} hosts"


def _send(method: str, path: str) -> dict[str, Any]:
    url = f"{settings.FLEET_URL.rstrip('/')}/api/v1/fleet/{path}"
    return http.request("Fleet", method, url, token=settings.FLEET_TOKEN)
