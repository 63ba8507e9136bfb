"""A customer and a member of staff, signed in side by side in one browser profile."""

import re

import pytest
from playwright.sync_api import expect


@pytest.fixture
def pair(new_context, sign_in):
    profile = new_context()
    return sign_in("cus_1", context=profile), sign_in("staff_1", console=True, context=profile)


def write(customer, text):
    customer.get_by_label("Your message").fill(text)
    customer.keyboard.press("Enter")


def open_tab(staff, name):
    staff.get_by_role("navigation", name="Console").get_by_role("link", name=name).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_approved_refund_lands_without_a_reload(pair):
    customer, staff = pair
    chat = customer.locator("#transcript")
    write(customer, "I was charged twice for A100")
    expect(chat).to_contain_text(re.compile("waiting", re.I))

    staff.reload()
    staff.get_by_role("link", name="A100").click()
    expect(staff.get_by_text("Paid 49.99 USD more than the total")).to_be_visible()
    press(staff, "Approve")
    expect(staff.locator(".messagelist")).to_contain_text("Approved")
    expect(chat).to_contain_text("owe")

    open_tab(staff, "Refunds")
    press(staff, "Claim")
    staff.get_by_label("Reference").fill("bank-123")
    press(staff, "Mark paid")
    expect(chat).to_contain_text(re.compile(r"\bpaid\b", re.I))


def test_a_decline_shows_its_reason_and_not_its_note(pair):
    customer, staff = pair
    chat = customer.locator("#transcript")
    write(customer, "Please refund order A101, it arrived broken")
    expect(chat).to_contain_text(re.compile("waiting", re.I))

    open_tab(staff, "Approvals")
    staff.locator("#action-toggle").check()
    staff.locator("select[name=action]").select_option("decline")
    press(staff, "Go")
    staff.get_by_label("Reason").fill("We will send a replacement")
    staff.get_by_label("Private note").fill("Second claim this year")
    press(staff, "Decline")

    expect(chat).to_contain_text("We will send a replacement")
    assert "Second claim" not in customer.content()


def test_a_handoff_is_answered_and_handed_back(pair):
    customer, staff = pair
    chat = customer.locator("#transcript")
    write(customer, "My lawyer will be in touch")
    expect(customer.locator("#state")).to_be_visible()

    open_tab(staff, "Handoffs")
    press(staff, "Claim")
    reply = staff.get_by_label("Reply")
    reply.fill("I am sorry to hear")
    write(customer, "<b>Is anyone there?</b>")
    expect(staff.locator("#transcript")).to_contain_text("<b>Is anyone there?</b>")
    expect(reply).to_have_value("I am sorry to hear")
    staff.reload()
    expect(reply).to_have_value("I am sorry to hear")

    reply.fill("I am sorry to hear that. How can I help?")
    reply.press("Control+Enter")
    expect(chat).to_contain_text("How can I help?")
    expect(reply).to_have_value("")

    press(staff, "Hand back to the agent")
    expect(staff.locator("#standing")).to_contain_text("The agent is answering")
    write(customer, "What is your refund policy?")
    expect(chat).to_contain_text("30 days")
