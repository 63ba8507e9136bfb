"""Installs uv into ./.tools for the Makefile, needing nothing but the standard library."""

import hashlib
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

UV = "uv>=0.13,<0.14"
PIP_WHEEL = "pip-25.2-py3-none-any.whl"
PIP_SHA256 = "6d67a2b4e7f14d8b31b8b52648866fa717f45a1eb70e83002f4331d07e953717"
TOOLS = Path(".tools")


def download_pip() -> Path:
    """Debian's Python comes with neither pip nor ensurepip, but pip runs from its wheel."""
    locked = re.findall(r'registry = "(.+?)"', Path("uv.lock").read_text(encoding="utf-8"))
    listing = (os.environ.get("PIP_INDEX_URL") or locked[0]).rstrip("/") + "/pip/"
    with urlopen(listing, timeout=60) as page:  # noqa: S310
        links = re.findall(rf'href="([^"#]*{re.escape(PIP_WHEEL)})["#]', page.read().decode())
    if not links:
        raise OSError(f"the package index does not list {PIP_WHEEL}")
    with urlopen(urljoin(listing, links[0]), timeout=60) as download:  # noqa: S310
        wheel = download.read()
    if hashlib.sha256(wheel).hexdigest() != PIP_SHA256:
        raise OSError(f"{PIP_WHEEL} has the wrong checksum")
    TOOLS.mkdir(exist_ok=True)
    (TOOLS / PIP_WHEEL).write_bytes(wheel)
    return TOOLS / PIP_WHEEL


def main() -> None:
    print(f"Fetching uv into {TOOLS}/", file=sys.stderr)
    try:
        pip = ["-m", "pip"] if importlib.util.find_spec("pip") else [str(download_pip() / "pip")]
        # With --target, pip also serves a Python that the system manages.
        options = ["--quiet", "--no-user", "--upgrade", "--only-binary=uv", f"--target={TOOLS}"]
        subprocess.run([sys.executable, *pip, "install", *options, UV], check=True)  # noqa: S603
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not fetch uv: {error}\nInstall uv yourself, then run make again.")


if __name__ == "__main__":
    main()
