"""A poll may leave out a session whose silence is confirmed, but never into an alarm."""

import asyncio

from tests.support.scripted import in_virtual_time, now
from unstick._core.model import events as e


def skip_the_confirmed(agent):
    """Returns a list that gets, for each poll, the sessions that it read."""
    read, polls = agent.read, []

    async def sparingly(scope):
        agent.unread = scope.confirmed
        poll = await read(scope)
        polls.append(set(poll.sessions))
        return poll

    agent.read = sparingly
    return polls


@in_virtual_time
async def test_a_silent_model_is_read_once_a_minute_and_a_silent_call_in_every_poll(night):
    polls = skip_the_confirmed(night.agent)
    night.agent.start("thinks")
    night.agent.start("runs")
    night.agent.tell(e.CallSeen("runs", "call", "bash", e.CallKind.SHELL, now(), "make"))
    await asyncio.sleep(1)
    await night.watch('[limits]\nstall = "9m"')
    await asyncio.sleep(130)

    assert all("runs" in poll for poll in polls)
    assert [number for number, poll in enumerate(polls) if "thinks" in poll] == [0, 6, 12]


@in_virtual_time
async def test_a_lost_event_makes_no_stall(night):
    skip_the_confirmed(night.agent)
    m = await night.watch("[limits]\nstall = 50")
    night.agent.start("thinks")
    await asyncio.sleep(25)
    night.agent.tell(e.StepStarted("thinks", now()), silently=True)
    await asyncio.sleep(45)

    assert {row["state"] for row in m.recorder.sessions} == {"working"}
