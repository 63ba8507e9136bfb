"""A real `manage.py demo` and a real Chromium.

Each test module gets its own demo, so its tests share one database and start from fresh data.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import find_program

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "a-demo-password"
PATIENCE_MS = 20_000
START_SECONDS = 120

expect.set_options(timeout=PATIENCE_MS)


class Demo:
    """Cookies go by host name, so `url` and `staff_url` can be signed in side by side."""

    password = PASSWORD

    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.staff_url = f"http://localhost:{self.port}"
        self.log = directory / "demo.log"
        self.environment = {
            "PATH": os.environ.get("PATH", ""),
            "HOME": str(directory),
            "ENV_FILE": os.devnull,
            "DATA_DIR": str(directory / "data"),
            "DEMO_PASSWORD": PASSWORD,
            "SUPPORT_MODEL": "builtin",
            "SUPPORT_EMBEDDINGS": "false",
            "SUPPORT_CHAT_RATE": "1000/min",
        }

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "manage.py", "demo", "--port", str(self.port)],
                cwd=ROOT,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
            except ConnectionRefusedError:
                time.sleep(0.1)
            else:
                return
        self.process.kill()
        self.process.wait()
        pytest.fail(f"The demo did not start:\n{self.log.read_text()}")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(timeout=30)
        finally:
            self.process.kill()


@pytest.fixture(scope="module")
def browser():
    # Not session-wide: Django refuses queries on a thread where Playwright's event loop is alive.
    chromium = find_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    demo = Demo(tmp_path_factory.mktemp("demo"))
    demo.start()
    yield demo
    demo.stop()
    assert "Traceback" not in demo.log.read_text(), demo.log.read_text()


@pytest.fixture
def new_context(browser):
    """Makes browser profiles. A script error, a blocked resource or a 500 fails the test."""
    contexts, faults = [], []

    def note_console(message):
        # Chromium logs each 4xx and each dropped connection, which tests cause on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_response(response):
        if response.status == 500 or (response.status == 404 and "/static/" in response.url):
            faults.append(f"{response.status} from {response.url}")

    def make(**options):
        context = browser.new_context(**{"viewport": {"width": 1200, "height": 800}, **options})
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda failure: faults.append(str(failure.error)))
        context.on("console", note_console)
        context.on("response", note_response)
        contexts.append(context)
        return context

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def sign_in(demo, new_context):
    """`sign_in("cus_1")` gives the chat page; `sign_in("staff_1", console=True)` the console.

    Pass `context=` to share a browser profile, or Playwright's options for a new one.
    """

    def open_page(username, *, console=False, context=None, **options):
        page = (context or new_context(**options)).new_page()
        address = f"{demo.staff_url}/admin/" if console else f"{demo.url}/"
        page.goto(address)
        page.fill("[name=username]", username)
        page.fill("[name=password]", demo.password)
        page.press("[name=password]", "Enter")
        page.wait_for_url(address)
        return page

    return open_page
