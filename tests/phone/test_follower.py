"""The real supervisor and phone follower under virtual time. live/ has the real ntfy server."""

import asyncio
import json
import logging

import httpx
import pytest

from tests.support.scripted import in_virtual_time, now
from unstick._adapters.interface import RuntimeFaultError
from unstick._core.api import requests as r
from unstick._core.model import orders
from unstick._core.model.asks import Reply
from unstick._phone.follower import run_phone
from unstick._phone.ntfy import TOKEN_VARIABLE, Ntfy

TOPIC = "unstick-s3cret"


@pytest.fixture(autouse=True)
def no_keyring(monkeypatch):
    monkeypatch.setattr("keyring.get_password", lambda *key: None)


def config(server="https://ntfy.test", topic=TOPIC, allow=True, stall="0", more=""):
    phone = f'server = "{server}"\ntopic = "{topic}"\nallow = {str(allow).lower()}'
    return f'[phone]\n{phone}\n[limits]\nstall = "{stall}"\nstep = "30h"\n{more}'


class Server:
    """Stands in for the network: it keeps what a phone would show, and every request."""

    def __init__(self):
        self.showing, self.requests, self.replies, self.status = {}, [], [], 200
        self.published = []
        self.refuses = {}  # by method: a status, and ntfy's own code

    async def answer(self, request):
        self.requests.append((now(), request))
        if self.status is None:
            await asyncio.sleep(15)
            raise httpx.ReadTimeout(str(request.url))
        if self.status != 200:
            return httpx.Response(self.status, json={"error": str(request.url)})
        if refusal := self.refuses.get(request.method):
            return httpx.Response(refusal[0], json={"code": refusal[1], "http": refusal[0]})
        if request.method == "GET":
            return httpx.Response(200, content=self._whole_cache_and_on())
        if request.method == "DELETE":
            self.showing.pop(request.url.path.rsplit("/")[-1], None)
        else:
            self.published.append(message := json.loads(request.content))
            self.showing[message["sequence_id"]] = message
        return httpx.Response(200, content=b'{"event": "message"}\n')

    async def _whole_cache_and_on(self):
        yield b'{"event": "open"}\n'
        given = 0
        while self.status == 200:
            for text in self.replies[given:]:
                given += 1
                yield json.dumps({"event": "message", "id": "a", "message": text}).encode() + b"\n"
            await asyncio.sleep(1)

    @property
    def only(self):
        (message,) = self.showing.values()
        return message

    async def press(self, message, label):
        self.replies += [each["body"] for each in message["actions"] if each["label"] == label]
        assert label in labels(message)
        await asyncio.sleep(4)


def labels(message):
    return [action["label"] for action in message["actions"]]


async def watch(night, text, server=None):
    server, m = server or Server(), await night.watch(text)
    m.backend.keep_running(
        "the phone",
        lambda report: run_phone(
            m.backend,
            lambda: m.backend.config,
            report,
            night.home / "phone.json",
            beyond=m.backend.note_beyond_phone,
            clock=now,
            connect=lambda phone: Ntfy(phone, httpx.MockTransport(server.answer)),
        ),
    )
    return server


async def asked(night, text=None, command="make deploy"):
    server = await watch(night, text or config())
    night.agent.start("s")
    night.agent.ask("s", "a", command)
    await asyncio.sleep(65)
    return server


async def reconfigure(night, text):
    night.monitor.paths.config.write_text(text)
    await night.monitor.do(r.ReloadConfig())


def replies(night):
    return [order.decision.reply for order in night.agent.given(orders.Deliver)]


async def problems(night):
    return " ".join((await night.monitor.backend.snapshot())["supervisor"]["problems"])


@in_virtual_time
async def test_only_what_goes_unhandled_is_sent_and_it_is_withdrawn_when_handled(night):
    server = await watch(night, config())
    night.agent.start("s")
    night.agent.ask("s", "quick", "ls")
    night.agent.ask("s", "slow", "make deploy")
    await asyncio.sleep(50)
    await night.monitor.do(r.ReplyToAsk("quick", "once"))
    assert not server.published
    await asyncio.sleep(15)
    message = server.only
    assert message["message"] == "make deploy\nshop › s"
    assert labels(message) == ["Allow once", "Reject"]

    await night.monitor.do(r.ReplyToAsk("slow", "reject"))
    await server.press(message, "Allow once")
    assert replies(night) == [Reply.ONCE, Reply.REJECT]
    assert not server.showing


@in_virtual_time
async def test_one_press_spends_every_token_of_its_message(night):
    server = await asked(night)
    message = server.only
    allow, reject = (action["body"] for action in message["actions"])
    server.replies += ["", "once", "a", allow[:-1], f"{allow}x", "\ud800", reject, allow, reject]
    await asyncio.sleep(5)
    assert await night.journal("actor", "reply") == [("phone", "reject")]
    assert server.only["message"].startswith("Rejected.")
    assert not server.only["actions"]

    night.agent.ask("s", "a", "make deploy")  # the same id and text again
    await asyncio.sleep(65)
    await server.press(message, "Allow once")
    assert replies(night) == [Reply.REJECT]


@in_virtual_time
async def test_a_changed_ask_gets_new_buttons_and_the_old_do_nothing(night):
    server = await asked(night)
    old = server.only
    night.agent.ask("s", "a", "rm -rf ~")
    await server.press(old, "Allow once")
    assert not replies(night)
    await asyncio.sleep(90)
    assert labels(server.published[-1]) == ["Allow once", "Reject"]
    assert server.published[-1]["message"].startswith("rm -rf ~")


@in_virtual_time
async def test_an_expired_button_is_quietly_replaced(night, monkeypatch):
    monkeypatch.setattr("unstick._phone.outbox.LIFETIME", 200)
    server = await asked(night)
    old, server.status = server.only, 503
    await asyncio.sleep(200)
    server.status = 200
    await server.press(old, "Allow once")
    await asyncio.sleep(40)
    assert not replies(night)
    assert server.only["priority"] == 2
    await server.press(server.only, "Allow once")
    assert replies(night) == [Reply.ONCE]


@pytest.mark.parametrize("crash", [False, True])
@in_virtual_time
async def test_a_restart_ends_the_old_buttons_and_sends_new_ones_at_once(night, crash):
    server = await asked(night)
    old = server.only
    server.status = 503 if crash else 200  # so that no last word gets through
    await night.stop()
    assert server.only == old if crash else "Unstick has stopped" in server.only["message"]
    server.status = 200
    await server.press(old, "Allow once")

    await watch(night, config(), server)
    await asyncio.sleep(10)
    assert not replies(night)
    assert server.only["sequence_id"] != old["sequence_id"]
    await server.press(server.only, "Allow once")
    assert replies(night) == [Reply.ONCE]


@pytest.mark.parametrize(
    ("change", "offered"),
    [
        ({"allow": False}, [["Reject"]]),
        ({"topic": "other"}, [["Allow once", "Reject"]]),
        ({"server": "https://other.test"}, [["Allow once", "Reject"]]),
        ({"topic": ""}, []),
    ],
)
@in_virtual_time
async def test_a_change_of_settings_ends_the_buttons_that_are_out(night, change, offered):
    server = await asked(night)
    old = server.only
    await reconfigure(night, config(**change))
    await server.press(old, "Allow once")
    await asyncio.sleep(5)
    assert not replies(night)
    assert old not in server.showing.values()
    assert [labels(message) for message in server.showing.values()] == offered


@in_virtual_time
async def test_a_press_that_fails_says_so_and_the_buttons_come_again(night):
    server = await watch(night, config(allow=False, stall="30s"))
    night.agent.start("s")
    await asyncio.sleep(100)
    assert labels(server.only) == ["Retry", "More time", "Cancel"]
    night.agent.script = [RuntimeFaultError("cannot end `make secret`")]
    await server.press(server.only, "Cancel")
    assert "“Cancel” did not work" in server.only["message"]
    assert "secret" not in server.only["message"]
    await asyncio.sleep(80)
    await server.press(server.published[-1], "Cancel")
    assert server.published[-1]["message"] == "Cancelled.\nshop"


@in_virtual_time
async def test_a_button_does_not_reach_a_later_turn(night):
    server = await watch(night, config(stall="30s"))
    night.agent.start("s")
    await asyncio.sleep(100)
    old = server.only
    night.agent.finish("s")
    night.agent.start("s")
    await server.press(old, "Cancel")
    assert not night.agent.orders


@in_virtual_time
async def test_while_away_an_ask_is_sent_at_once_and_the_policy_waits_for_the_phone(night):
    server = await watch(night, config())
    await night.monitor.do(r.GoAway())
    night.agent.start("s")
    night.agent.ask("s", "answered", "make")
    await asyncio.sleep(4)
    message = server.only
    night.agent.ask("s", "ignored", "make install")
    await asyncio.sleep(500)
    await server.press(message, "Allow once")
    assert replies(night) == [Reply.ONCE]
    await asyncio.sleep(110)
    assert replies(night) == [Reply.ONCE, Reply.REJECT]
    assert server.only["message"].startswith("Allowed once.")


@in_virtual_time
async def test_a_snooze_holds_messages_back_until_it_ends(night):
    server = await watch(night, config())
    await night.monitor.do(r.Snooze(200))
    night.agent.start("s")
    night.agent.ask("s", "a")
    await asyncio.sleep(190)
    assert not server.showing
    await asyncio.sleep(20)
    assert server.only


@in_virtual_time
async def test_a_burst_is_three_messages_and_a_summary_and_each_gets_its_turn(night):
    server = await watch(night, config())
    night.agent.start("s")
    for number in range(40):
        night.agent.ask("s", f"a{number:02}", f"make {number}")
    await asyncio.sleep(65)
    assert [len(each["actions"]) for each in server.published] == [2, 2, 2, 0]
    assert server.published[-1]["title"] == "37 more in Needs you"
    assert server.published[-1]["message"].startswith("37 × ask in shop")

    await server.press(server.published[0], "Allow once")
    assert "make 3\nshop › s" in [each["message"] for each in server.showing.values()]


@pytest.mark.parametrize(
    ("status", "told"),
    [(403, "refuses access"), (429, "rate limit"), (502, "status 502"), (None, "ReadTimeout")],
)
@in_virtual_time
async def test_a_bad_server_is_a_problem_without_secrets_and_is_tried_again(
    night, status, told, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv(TOKEN_VARIABLE, "tk_dummy")
    server = Server()
    server.status = status
    await watch(night, config(), server)
    night.agent.start("s")
    night.agent.ask("s", "a")
    await asyncio.sleep(600)
    problem = await problems(night)
    assert told in problem
    assert len(server.requests) < 600 / 5 / 2

    server.status = 200
    await asyncio.sleep(50)
    assert not await problems(night)
    message = server.only
    await server.press(message, "Allow once")
    assert replies(night) == [Reply.ONCE]
    assert {each.headers["authorization"] for _, each in server.requests} == {"Bearer tk_dummy"}
    assert "tk_dummy" not in str(server.published)
    kept = [path.read_bytes() for path in night.home.glob("*.*") if path.name != "config.toml"]
    seen = f"{problem} {caplog.text} {kept} {await night.monitor.backend.snapshot()}"
    assert [x for x in (TOPIC, "tk_dummy", message["actions"][0]["body"]) if x in seen] == []


@in_virtual_time
async def test_an_access_token_never_crosses_a_network_in_clear(night, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "tk_dummy")
    server = await asked(night, config(server="http://ntfy.test"))
    assert not server.requests
    assert "unencrypted" in await problems(night)


@in_virtual_time
async def test_no_server_is_contacted_until_one_is_set_up(night):
    server = await asked(night, config(server=""))
    assert not server.requests


@pytest.mark.parametrize(
    ("allow", "policy", "command", "waits"),
    [
        (False, "deny", "make", False),
        (False, "allow", "make", True),
        (True, "deny", "make", True),
        (True, "deny", "make " + "all " * 40, False),
        (True, "deny", "curl -H 'Authorization: Bearer abcdef0123456789' localhost", False),
    ],
)
@in_virtual_time
async def test_away_waits_for_the_phone_only_where_it_can_change_the_outcome(
    night, allow, policy, command, waits
):
    server = await watch(night, config(allow=allow, more=f'[away]\npolicy = "{policy}"'))
    await night.monitor.do(r.GoAway())
    night.agent.start("s")
    night.agent.ask("s", "a", command)
    await asyncio.sleep(20)
    assert (bool(replies(night)), bool(server.published)) == (not waits, waits)


@pytest.mark.parametrize(("status", "sent"), [(200, True), (403, False)])
@in_virtual_time
async def test_a_locked_keyring_holds_nothing_up_and_is_named_if_a_token_is_wanted(
    night, monkeypatch, status, sent
):
    unlocked = asyncio.Event()

    async def from_keyring(name):
        await unlocked.wait()
        return "tk_dummy"

    monkeypatch.setattr("unstick._store.passwords.from_keyring", from_keyring)
    server = Server()
    server.status = status
    await watch(night, config(), server)
    night.agent.start("s")
    night.agent.ask("s", "a")
    await asyncio.sleep(70)
    assert (bool(server.published), "keyring" in await problems(night)) == (sent, not sent)

    server.status = 200
    unlocked.set()
    night.agent.ask("s", "b")
    await asyncio.sleep(100)
    assert server.requests[-1][1].headers["authorization"] == "Bearer tk_dummy"
    assert not await problems(night)


@in_virtual_time
async def test_a_spent_daily_quota_is_named_and_tried_once_an_hour(night):
    server = Server()
    server.refuses["POST"] = 429, 42908
    await watch(night, config(), server)
    night.agent.start("s")
    night.agent.ask("s", "a")
    await asyncio.sleep(1800)
    assert "daily quota of messages. Nothing more is sent until" in await problems(night)
    assert sum(request.method == "POST" for _, request in server.requests) <= 2
    server.refuses.clear()
    await asyncio.sleep(1900)
    assert server.only
    assert not await problems(night)


@in_virtual_time
async def test_a_server_that_cannot_delete_is_asked_once_and_delays_nothing(night):
    server = await watch(night, config())
    server.refuses["DELETE"] = 404, 40401
    await night.monitor.do(r.GoAway())
    night.agent.start("s")
    night.agent.ask("s", "a", "make one")
    await asyncio.sleep(5)
    await night.monitor.do(r.ReplyToAsk("a", "once"))
    await asyncio.sleep(100)
    night.agent.ask("s", "b", "make two")
    await asyncio.sleep(4)
    assert server.published[-1]["message"].startswith("make two")
    assert sum(request.method == "DELETE" for _, request in server.requests) == 1
    assert not await problems(night)


@in_virtual_time
async def test_a_long_burst_is_prompt_until_both_the_phone_and_the_desk_are_told_otherwise(night):
    server = await watch(night, config())
    await night.monitor.do(r.GoAway())
    night.agent.start("s")
    for number in range(100):
        night.agent.ask("s", f"a{number}", f"make {number}")
        await asyncio.sleep(3)
        if len(server.published) <= number:
            break
        await night.monitor.do(r.ReplyToAsk(f"a{number}", "once"))
    assert 35 < number < 99
    assert "may come late" in server.published[-1]["message"]
    assert "held back" in await problems(night)
