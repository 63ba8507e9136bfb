"""`new_context` fails any test on a violation. These pages are the ones that no other opens."""

from playwright.sync_api import expect


def test_djangos_own_widgets_keep_to_the_policy(demo, sign_in):
    page = sign_in("admin", console=True)

    for path in ("accounts/user/1/change", "support/rule/add", "support/article/add"):
        response = page.goto(f"{demo.staff_url}/admin/{path}/")
        assert (response.status, response.request.redirected_from) == (200, None)


def test_chromium_enforces_the_policy(demo, browser):
    with browser.new_page() as page:
        page.goto(f"{demo.url}/accounts/login/")
        with page.expect_console_message(lambda m: "Content Security Policy" in m.text):
            page.evaluate("document.body.setAttribute('style', 'display: none')")
        expect(page.locator("body")).to_be_visible()
