"""Each request is charged once, and each run is recorded once."""

from asyncio import to_thread
from contextlib import suppress

import pytest

from tests.live.bed.script import Hang, Say, Shell
from tests.support.loopback import wait_for
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import Dismiss
from unstick._supervisor.timings import Timings

REQUEST = 0.0045  # dollars


def watch(agent, home):
    return monitor(home, servers=[agent.url], timings=Timings(poll=1))


async def costs(m, *runs):
    """In requests, for each recorded run of these sessions."""
    recorded = (await m.backend.report(0))["runs"]
    own = (each for each in recorded if each["session_id"] in {run.id for run in runs})
    return sorted(round(each["cost"] / REQUEST, 3) for each in own)


async def charged(m, wanted, *runs):
    """A request's cost may be told after its turn's end, and the next poll must not add to it."""

    async def is_right():
        return await costs(m, *runs) == wanted

    with suppress(AssertionError):  # the assertion below says more
        await eventually(is_right)
    checked = (await m.server())["checked_at"]
    await m.until(lambda snapshot: snapshot["servers"][0]["checked_at"] > checked)
    assert await costs(m, *runs) == wanted


async def test_a_fork_is_no_run_and_its_past_is_not_charged_again(opencode, tmp_path):
    async with watch(opencode, tmp_path) as m:
        await m.server(health="connected")
        run = await to_thread(opencode.start, Shell("true"), Shell("true"), Say())
        await m.session(run.id, outcome="finished")
        left, at_once = opencode.fork(run), opencode.fork(run)
        opencode.follow_up(at_once, Say("at once"))
        later = opencode.fork(run)
        await m.session(at_once.id, last_words="at once", outcome="finished")
        await m.session(later.id)
        opencode.follow_up(later, Say("later"))
        await m.session(later.id, last_words="later", outcome="finished")

        assert (await m.session(left.id))["needs_you"] is None
        await charged(m, [1, 1, 3], run, left, at_once, later)


async def test_a_long_turn_is_the_same_run_after_a_restart(opencode, tmp_path):
    async with watch(opencode, tmp_path) as m:
        await m.server(health="connected")
        run = await to_thread(opencode.start, *(Shell(f"echo {n}") for n in range(16)), Say())
        await m.session(run.id, needs_you="your_turn")
        await m.do(Dismiss(run.id))
    async with watch(opencode, tmp_path) as m:
        await m.server(health="connected")
        assert (await m.session(run.id, outcome="finished"))["needs_you"] is None
        await charged(m, [17], run)


async def test_a_run_that_is_under_way_is_charged_from_its_own_start(opencode, tmp_path):
    run = await to_thread(opencode.start, Say())
    await to_thread(wait_for, lambda: not opencode.is_busy(run))
    script = opencode.follow_up(run, Shell("true"), Shell("true"), hold := Hang())
    await eventually(lambda: len(script.requests) == 3)
    async with watch(opencode, tmp_path) as m:
        await m.server(health="connected")
        hold.release.set()
        await m.session(run.id, outcome="finished", cost=pytest.approx(4 * REQUEST))
        await charged(m, [3], run)
