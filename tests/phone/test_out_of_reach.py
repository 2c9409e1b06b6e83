"""Away holds an ask for the phone only while a press there could decide it."""

import asyncio

from tests.phone.test_follower import config, no_keyring, watch  # noqa: F401
from tests.support.scripted import in_virtual_time
from unstick._core.api import requests as r

QUOTA, FORBIDDEN = (429, 42908), (403, 40301)


async def away(night):
    server = await watch(night, config())
    await night.monitor.do(r.GoAway())
    await asyncio.sleep(5)
    return server


def ask(night, id):
    night.agent.start(f"session of {id}")
    night.agent.ask(f"session of {id}", id, "make deploy")


async def waiting_after(night, seconds):
    await asyncio.sleep(seconds)
    return [each["id"] for each in (await night.monitor.backend.snapshot())["asks"]]


@in_virtual_time
async def test_with_the_quota_spent_only_an_ask_that_is_on_the_phone_waits(night):
    server = await away(night)
    ask(night, "sent")
    await asyncio.sleep(5)
    server.refuses["POST"] = QUOTA
    ask(night, "unsent")
    assert await waiting_after(night, 5) == ["sent"]
    assert await waiting_after(night, 65) == ["sent"]


@in_virtual_time
async def test_no_ask_waits_long_for_a_server_that_is_down(night):
    server = await away(night)
    server.status = 502
    ask(night, "first")
    assert await waiting_after(night, 70) == []
    ask(night, "second")
    assert await waiting_after(night, 5) == []

    server.status = 200
    await asyncio.sleep(40)
    ask(night, "third")
    assert await waiting_after(night, 10) == ["third"]


@in_virtual_time
async def test_no_ask_waits_long_for_a_press_that_cannot_be_heard(night):
    server = await away(night)
    server.refuses["GET"], server.status = FORBIDDEN, 502
    await asyncio.sleep(2)
    server.status = 200
    ask(night, "a")
    assert await waiting_after(night, 70) == []


@in_virtual_time
async def test_a_short_break_takes_no_ask_from_the_person(night):
    server = await away(night)
    server.status = 502
    ask(night, "a")
    await asyncio.sleep(20)
    server.status = 200
    assert await waiting_after(night, 50) == ["a"]
