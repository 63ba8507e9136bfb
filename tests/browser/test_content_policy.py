"""`new_context` fails a test on any violation that Chromium reports, so these only walk about."""

import re

from playwright.sync_api import expect

LINKS = "links => links.map(link => link.origin + link.pathname)"


def test_no_page_breaks_the_policy(demo, sign_in):
    customer = sign_in("cus_1")
    customer.get_by_label("Your message").fill("I was charged twice for A100")
    customer.keyboard.press("Enter")
    expect(customer.locator("#transcript")).to_contain_text(re.compile("waiting", re.I))
    customer.goto(f"{demo.url}/help/missing/")

    page = sign_in("admin", console=True)
    waiting, seen = [page.url], set()
    while waiting:
        address = waiting.pop()
        # One page of each kind: the ids of rows hold digits.
        kind = re.sub(r"/[^/]*\d[^/]*", "/ID", address)
        if address.startswith(demo.staff_url) and kind not in seen:
            seen.add(kind)
            assert "script-src 'self'" in page.goto(address).headers["content-security-policy"]
            waiting += page.eval_on_selector_all("a[href]", LINKS)
    assert len(seen) > 20


def test_chromium_enforces_the_policy(demo, browser):
    with browser.new_page() as page:
        page.goto(f"{demo.url}/accounts/login/")
        with page.expect_console_message(lambda m: "Content Security Policy" in m.text):
            page.evaluate("document.body.setAttribute('style', 'display: none')")
        expect(page.locator("body")).to_be_visible()
