from types import SimpleNamespace

import pytest

from unstick._core.api.remedies import Remedy
from unstick._core.api.requests import Cancel
from unstick._phone import allowance
from unstick._phone.messages import Message
from unstick._phone.outbox import LIFETIME, Outbox

DAY = 86_400


def item(kind="ask", doubtful=False):
    message = Message(kind, "shop", buttons=(Remedy("cancel", "Cancel", Cancel("s")),))
    alert = SimpleNamespace(row={"directory": "/shop"})
    facts = {"ended": kind == "your_turn", "old": False, "doubtful": doubtful}
    return SimpleNamespace(kind=kind, message=message, alert=alert, **facts)


def sent(outbox, items, now):
    outbox.follow(items, now, 0, quiet=False)
    posts = []
    while post := outbox.next_post(now):
        outbox.posted(post)
        posts.append(post)
    return posts


def public():
    return Outbox(allowance.for_messages("https://ntfy.sh"), {})


@pytest.mark.parametrize("pressed", [False, True])
def test_a_day_of_constant_asks_stays_within_the_public_servers_quota(pressed):
    outbox, counted = public(), 0
    for now in range(0, DAY, 20):
        posts = sent(outbox, {f"{now // 100} {n}": item() for n in range(8)}, now)
        presses = [outbox.press(post.tokens[0], now) for post in posts if post.tokens and pressed]
        for press in presses:
            outbox.settle(press, Message("done", ""), now)
        counted += len(posts) + len(presses)
    assert 200 < counted <= 250
    assert outbox.held_back


def test_finished_turns_leave_half_of_the_allowance_for_what_is_blocked():
    outbox, posts = public(), []
    for now in range(0, 800, 4):
        posts += sent(outbox, {str(now // 8): item("your_turn")}, now)
    assert sum(bool(post.message) for post in posts) == 20
    sent(outbox, {"ask": item()}, 800)
    assert sent(outbox, {"ask": item()}, 801)[0].message.title == "ask"


def test_requests_stay_under_a_burst_of_60_and_one_each_5_seconds():
    requests, made = allowance.for_requests(), 0
    for now in range(1000):
        while requests.has(now):
            requests.spend()
            made += 1
        assert made <= 60 + now / 5
    assert made > 100


def test_a_token_works_only_within_its_lifetime_even_if_the_clock_is_set_back():
    outbox = public()
    sent(outbox, {"a": item()}, 100)
    (token,) = sent(outbox, {"a": item()}, 101)[0].tokens
    assert outbox.press(token, 101 + LIFETIME) is None
    assert outbox.press(token, 50) is None
    assert outbox.press(token, 102).button.label == "Cancel"
    assert outbox.press(token, 102) is None


def test_lost_contact_neither_sends_nor_withdraws():
    outbox = public()
    sent(outbox, {"a": item()}, 0)
    assert sent(outbox, {"a": item()}, 1)
    doubtful = {"a": item(doubtful=True), "b": item(doubtful=True)}
    assert sent(outbox, doubtful, 2) == sent(outbox, doubtful, 60) == []
