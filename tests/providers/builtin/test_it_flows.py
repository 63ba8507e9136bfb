import pytest

from support.desks.it import tickets
from support.models import Device, PasswordLink, SupportRun, System, Ticket
from tests.providers.builtin.talk import Talk, each_alone

OWN = "employee@example.com"


def command(name, device="LT-100"):
    return [("execute_remote_command", {"device_id": device, "command": name})]


def access(*systems, email=OWN):
    return [("provision_access", {"email": email, "system": system}) for system in systems]


def test_one_message_that_leaves_nothing_open_is_filed(shop):
    wanted = {
        "I forgot my password": [("reset_password", {"email": OWN})],
        "I need access to AWS": access("AWS"),
        "I need Jira access for sprint planning": access("Jira"),
        "Could I get access to github? I'm joining the platform team.": access("GitHub"),
        "LT-100 was stolen from my car. Please lock it now.": command("lock"),
        "Do not wipe LT-100, just restart it": command("restart"),
    }
    talks = each_alone(shop.employee, wanted)
    assert {text: talk.filed for text, talk in zip(wanted, talks, strict=True)} == wanted


def test_a_request_that_names_its_record_reads_none_of_the_persons(shop):
    for talk in each_alone(
        shop.employee, ["I need access to AWS", "Restart LT-100", "I need Jira"]
    ):
        assert not SupportRun.objects.get(pk=talk.run_id).holds_records
    assert "LT-100 · 14-inch laptop" in Talk(shop.employee, "wipe LT-100?", "Go back").choices


def test_anything_less_files_nothing(shop):
    messages = [
        *(
            "Wipe my laptop",
            "can you wipe LT-100?",
            "don't wipe LT-100",
            "Don't lock and wipe LT-100",
        ),
        *("Wipe LT-100 tomorrow", "Restart LT-100 after my meeting", "Should I restart LT-100?"),
        *("What happens when LT-100 is wiped?", "I restarted LT-100 and it is still slow"),
        *("My manager said I need to wipe LT-100", "I lost LT-100", "Lock LT-100 or LT-200"),
        *(
            "I can't sign in",
            "I reset my password and it is rejected",
            "Please reset Sam's password",
        ),
        *("Please remove my AWS access", "I don't need AWS access", "I need AWS access for sam"),
        *("Give my colleague access to AWS", "Do I have access to AWS?", "Open a ticket"),
        *("wipe the browser cache on LT-100", "restart the VPN on LT-100", "Lock LT-100 at 5pm"),
        *("I need access to AWS revoked, the project ended", "Lock LT-100, oops wrong one"),
        *("Reset my GitHub password", "open a ticket for my monitor, oh it works now"),
        *("I need access to Salesforce", "Don't open a ticket, my mouse works again"),
    ]
    for text, talk in zip(messages, each_alone(shop.employee, messages), strict=True):
        assert (text, talk.filed, talk.handoffs) == (text, [], [])
        assert "Talk to a person" in talk.choices


def test_a_stolen_laptop_is_locked_first_and_the_wipe_is_offered_next(shop):
    talk = Talk(shop.employee, "My laptop was stolen, please lock it and wipe it")
    talk.say("yes please, as soon as possible")
    assert talk.filed == command("lock")
    assert "cannot be undone" in talk.tap("Wipe a device")
    talk.tap("Yes, wipe it")
    assert talk.filed == command("lock") + command("wipe")


@pytest.mark.parametrize(
    ("messages", "filed"),
    [
        (["I need AWS", "the billing migration"], access("AWS")),
        (["I need AWS and Jira access", "For a project"], access("AWS", "Jira")),
        (["Get access to a system", "githbu", "me", "code review"], access("GitHub")),
        (
            ["my colleague needs access to Jira for the launch", "it_admin@example.com"],
            access("Jira", email="it_admin@example.com"),
        ),
        (["I left my laptop on the train"], command("lock")),
        (["Restart a device", "Go back", "annas-mbp"], command("restart", "annas-mbp")),
        (["I can't sign in"], [("reset_password", {"email": OWN})]),
    ],
)
def test_a_typed_request_is_filed_once_it_is_accepted(shop, messages, filed):
    if "annas-mbp" in messages:
        Device.objects.create(tag="annas-mbp", owner=shop.employee)
        messages = [messages[0], messages[-1]]
    talk = Talk(shop.employee, *messages)
    assert (talk.filed, talk.reply.count("Shall I go ahead?")) == ([], 1)
    talk.say("ok")
    assert talk.filed == filed


def test_an_admin_has_a_colleagues_link_sent_at_once(shop):
    talk = Talk(shop.it_admin, f"Reset the password for {OWN}")
    assert talk.calls.get(name="reset_password").state == "succeeded"
    assert PasswordLink.objects.get().user == shop.employee


def test_a_found_laptop_becomes_a_ticket_and_no_password_is_reset(shop):
    Talk(shop.employee, "I found my laptop, please unlock it", "yes")
    assert (Ticket.objects.get().title, PasswordLink.objects.count()) == ("Unlock LT-100", 0)


def test_access_is_followed_from_the_request_to_its_task(shop):
    talk = Talk(shop.employee, "I need AWS access for the billing migration")
    assert "still waiting" in talk.say("any news?")
    talk.decide(shop.it_admin, approve=True)
    assert "is open" in talk.say("any news?")
    tickets.close(ticket_id=Ticket.objects.get().pk, staff=shop.it_admin, is_done=True)
    assert "already granted" in talk.say("I need access to AWS")
    assert talk.filed == access("AWS")


def test_a_system_outside_the_catalogue_becomes_a_ticket(shop):
    System.objects.create(name="Data Lake (EU)")
    talk = Talk(shop.employee, "I need access to Snowflake for the quarterly report")
    assert "Data Lake (EU)" in talk.choices
    talk.tap("Another system", "Yes")
    assert "Snowflake" in Ticket.objects.get().title


def test_giving_up_access_is_a_ticket_and_no_grant(shop):
    talk = Talk(shop.employee, "Remove my access to AWS, I left the team", "yes")
    assert [tool for tool, _ in talk.filed] == ["create_support_ticket"]


def test_a_slow_laptop_is_read_and_becomes_a_ticket(shop):
    talk = Talk(shop.employee, "My laptop is slow")
    assert "nearly full" in talk.reply
    assert "not a live test" in talk.reply
    talk.tap("Open a ticket", "Yes")
    ticket = Ticket.objects.get()
    assert (ticket.title, "LT-100" in ticket.description) == ("My laptop is slow", True)


def test_a_ticket_asks_for_the_problem_and_keeps_the_priority(shop):
    talk = Talk(shop.employee, "Open an urgent ticket for me", "The *projector* is dead", "yes")
    ticket = Ticket.objects.get()
    assert (ticket.title, ticket.priority) == ("The *projector* is dead", "urgent")
    assert r"\*projector\*" in talk.say(f"how is ticket {ticket.pk} going")


def test_a_ticket_can_be_made_urgent_at_the_summing_up(shop):
    Talk(shop.employee, "my keyboard is broken", "make it urgent", "go on then")
    assert Ticket.objects.get().priority == "urgent"


def test_anothers_device_is_refused_in_the_tools_own_words(shop):
    talk = Talk(shop.employee, "Restart LT-200")
    assert "I couldn't request that" in talk.reply
    assert (talk.filed, Ticket.objects.count()) == ([], 0)


def test_requests_about_an_account_reach_their_own_tools(shop):
    wanted = {
        ("Please unlock my account", "yes"): "unlock_account",
        ("log me out on all my devices", "yes"): "end_sessions",
        ("got a new phone, can you reset my 2fa?", "yes"): "reset_second_factors",
        ("Reset my MFA", "yes"): "reset_second_factors",
    }
    filed = [talk.filed for talk in each_alone(shop.employee, wanted)]
    assert filed == [[(tool, {"email": OWN})] for tool in wanted.values()]


def test_words_for_a_ticket_are_shown_before_they_are_added(shop):
    assert "no open tickets" in Talk(shop.employee, "Add to a ticket").reply
    first, _ = (Ticket.objects.create(requester=shop.employee, title=t) for t in ("Dock", "Mouse"))

    talk = Talk(shop.employee, f"Add to {first.number}: it is the left port")
    assert (talk.filed, "> it is the left port" in talk.reply) == ([], True)

    talk.say("yes")
    assert first.notes.get().text == "it is the left port"
