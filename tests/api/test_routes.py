import json
import uuid

import pytest
from rest_framework.authtoken.models import Token
from rest_framework.test import APIClient

from support.models import Message, Refund, SupportRun
from support.providers.base import Unavailable
from support.services import conversations, loop
from tests.helpers import choice, send
from tests.scripted import calls, refund, say, use


@pytest.fixture
def waiting(shop, model):
    model.will(refund())
    return send(shop.cus_1)


def test_a_refund_from_message_to_approval(shop, model, api):
    model.will(calls(use("get_order", order_id="B200"), refund("A100", 49.99)), say("Sorted."))
    chat = api(shop.cus_1).post("/api/chat/", {"message": "Charged twice"}).json()
    [pending] = chat["pending"]
    assert chat.keys() == {"status", "runId", "reply", "pending"}
    assert pending.keys() == {"toolUseId", "name", "input", "reason"}

    [queued] = api(shop.staff_1).get("/api/approvals/").json()["results"]
    assert queued.keys() == {"runId", "customerId", "updatedAt", "pending"}
    assert (queued["customerId"], queued["pending"]) == (shop.cus_1.pk, [pending])

    body = {
        "runId": chat["runId"],
        "decisions": [{"toolUseId": pending["toolUseId"], "approve": True}],
    }
    decided = api(shop.staff_1).post("/api/approvals/", body)
    assert (decided.status_code, decided.json().keys()) == (200, {"status", "runId", "reply"})
    assert api(shop.staff_2).post("/api/approvals/", body).status_code == 409

    run = api(shop.cus_1).get(f"/api/runs/{chat['runId']}/").json()
    assert [(call["name"], call["state"]) for call in run["calls"]] == [
        ("get_order", "denied"),
        ("issue_refund", "succeeded"),
    ]
    assert run["messages"][-1] == {"role": "assistant", "text": "Sorted."}


def test_the_queue_is_oldest_first_and_paged(shop, model, api, monkeypatch):
    monkeypatch.setattr("support.api.views.Paging.page_size", 2)
    model.will(*[refund()] * 3)
    runs = [send(shop.cus_1) for _ in range(3)]
    send(shop.cus_1, "Any news?", runs[0])
    first = api(shop.staff_1).get("/api/approvals/").json()
    second = api(shop.staff_1).get(first["next"]).json()
    assert [row["runId"] for row in first["results"] + second["results"]] == [
        r.run_id for r in runs
    ]
    assert api(shop.it_admin).get("/api/approvals/").json()["count"] == 0


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe\xfd",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"message": 5}',
        b'{"message": null}',
        b'{"message": " \\n "}',
        b'{"message": "hi", "runId": 7}',
        pytest.param(json.dumps({"message": "x" * 4001}).encode(), id="long"),
    ],
)
def test_a_bad_message_is_a_400_that_stores_nothing(shop, api, body):
    response = api(shop.cus_1).post("/api/chat/", body, content_type="application/json")
    assert (response.status_code, list(response.json())) == (400, ["error"])
    assert not SupportRun.objects.exists()


def test_limits_are_inclusive_and_a_huge_body_is_refused(shop, model, api):
    post = api(shop.cus_1).post
    assert post("/api/chat/", {"message": f" {'é' * 4000} "}).status_code == 200
    assert post("/api/chat/", {"message": "x" * 2_000_000}).status_code == 413


@pytest.mark.parametrize(
    "change",
    [
        {"approve": "yes"},
        {"approve": None},
        {"approve": False},
        {"approve": False, "reason": " no "},
        {"input": []},
        {"input": {}},
        {"toolUseId": 5},
        {"aprove": True},
    ],
)
def test_a_bad_decision_is_a_400(shop, api, waiting, change):
    body = {"runId": waiting.run_id, "decisions": [choice(waiting) | change]}
    assert api(shop.staff_1).post("/api/approvals/", body).status_code == 400
    assert not Refund.objects.exists()


def test_decisions_must_be_a_list_that_names_each_call_once(shop, api, waiting):
    for decisions in (None, [], {}, "all", [choice(waiting)] * 2):
        body = {"runId": waiting.run_id, "decisions": decisions}
        assert api(shop.staff_1).post("/api/approvals/", body).status_code == 400


def test_someone_elses_run_looks_like_a_missing_one(shop, api, waiting):
    for stranger in (shop.cus_2, shop.it_admin):
        answers = [
            (response.status_code, response.json())
            for run_id in (waiting.run_id, str(uuid.uuid4()), "nonsense%00")
            for response in (
                api(stranger).get(f"/api/runs/{run_id}/"),
                api(stranger).get(f"/api/runs/{run_id}/events/", HTTP_ACCEPT="text/event-stream"),
                api(stranger).post("/api/chat/", {"message": "hi", "runId": run_id}),
                api(stranger).post("/api/handoffs/", {"runId": run_id}),
            )
        ]
        assert answers == [(404, {"error": "There is no such conversation."})] * 12
    assert api(shop.cus_2).get("/api/runs/").json()["results"] == []
    assert api(shop.staff_1).get(f"/api/runs/{waiting.run_id}/").status_code == 200


def test_customers_are_not_approvers(shop, api, waiting):
    body = {"runId": waiting.run_id, "decisions": [choice(waiting)]}
    assert api(shop.cus_1).get("/api/approvals/").status_code == 403
    assert api(shop.cus_1).post("/api/approvals/", body).status_code == 403


def test_sign_in_is_by_token_or_by_cookie_with_csrf(shop, model):
    client = APIClient(enforce_csrf_checks=True)
    message = {"message": "hi"}
    assert client.post("/api/chat/", message).status_code == 401
    token = Token.objects.create(user=shop.cus_1)
    assert (
        client.post("/api/chat/", message, HTTP_AUTHORIZATION=f"Token {token}").status_code == 200
    )
    client.force_login(shop.cus_1)
    assert client.post("/api/chat/", message).status_code == 403


def test_too_many_messages_get_a_429_but_a_repeat_does_not(shop, model, api, settings):
    settings.SUPPORT_CHAT_RATE = settings.SUPPORT_CHAT_RATE._replace(limit=2)

    def post(user, key):
        return api(user).post("/api/chat/", {"message": "hi"}, HTTP_IDEMPOTENCY_KEY=key)

    assert [post(shop.cus_1, key).status_code for key in "abca"] == [200, 200, 429, 200]
    assert 1 <= int(post(shop.cus_1, "c")["Retry-After"]) <= 60
    assert post(shop.cus_2, "a").status_code == 200


def test_a_repeated_key_gives_the_same_outcome_and_no_other_message(shop, model, api):
    def post(text):
        return api(shop.cus_1).post("/api/chat/", {"message": text}, HTTP_IDEMPOTENCY_KEY="one")

    assert post("hi").json() == post("hi").json()
    assert (len(model.requests), Message.objects.filter(role="user").count()) == (1, 1)
    assert post("something else").status_code == 400


def test_202_when_asked_for_and_when_another_driver_will_answer(shop, model, api, monkeypatch):
    leases = []
    monkeypatch.setattr(loop, "drive_in_background", leases.append)
    first = api(shop.cus_1).post("/api/chat/", {"message": "one"}, HTTP_PREFER="respond-async")
    second = api(shop.cus_1).post("/api/chat/", {"message": "two", "runId": first.json()["runId"]})
    assert (first.status_code, second.status_code, len(leases)) == (202, 202, 1)
    assert second.json() == {"status": "active", "runId": first.json()["runId"]}


def test_an_outage_is_a_200_with_a_notice(shop, model, api):
    model.will(Unavailable("upstream said no"))
    response = api(shop.cus_1).post("/api/chat/", {"message": "hi"})
    assert response.status_code == 200
    assert "saved" in response.json()["reply"]


def test_an_unexpected_error_is_json_and_says_nothing_of_itself(shop, api, monkeypatch):
    monkeypatch.setattr(conversations, "accept_message", lambda **_: {}["secret"])
    response = api(shop.cus_1).post("/api/chat/", {"message": "hi"})
    assert response.json() == {"error": "Something went wrong on our side."}
    assert api(shop.cus_1).post("/api/chat", {}).status_code == 404
