"""Ways in which Needs you could be empty, or wrong, around dismissals, crashes and restarts."""

import asyncio
import os
import subprocess

import pytest

from tests.support.scripted import in_virtual_time, now
from unstick._core.api import requests as r
from unstick._core.model import events as e


@in_virtual_time
async def test_dismissing_a_finished_subagent_does_not_hide_its_roots_later_failure(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.start("kid", "s")
    night.agent.finish("kid")
    await asyncio.sleep(2)
    await m.backend.submit(r.Dismiss("kid"), "window")
    night.agent.finish("s", outcome=e.Outcome.FAILED, error="boom")
    await asyncio.sleep(2)
    assert await night.needs() == {"s": "failed"}


@pytest.mark.parametrize("waits_for", ["retry", "reset", "goal"])
@in_virtual_time
async def test_a_crash_between_two_turns_of_a_run_is_a_failure(night, waits_for):
    m = await night.watch("enforce = true\n[retry]\nafter_reset = true\n")
    night.agent.start("s")
    await asyncio.sleep(1)
    if waits_for == "retry":
        await m.session("s", state="retrying", timeout=900)
    elif waits_for == "reset":
        night.agent.finish("s", outcome=e.Outcome.FAILED, error="limit", resets_at=now() + 3000)
        await m.session("s", state="retrying")
    else:
        night.agent.finish("s", resumes=True)
        await m.session("s", state="working", running=False)
    night.kill(night.agent)
    await asyncio.sleep(20)
    assert (await night.needs(), await night.runs("outcome")) == ({"s": "failed"}, [("failed",)])


@in_virtual_time
async def test_a_subagent_whose_parent_is_learnt_late_is_no_run_of_its_own(night):
    await night.watch()
    night.agent.start("s")
    night.agent.tell(e.TurnStarted("kid", now()))
    await asyncio.sleep(1)
    night.agent.tell(e.SessionSeen("kid", "s"))
    await asyncio.sleep(1)
    night.agent.finish("kid")
    night.agent.finish("s")
    await asyncio.sleep(30)
    assert (await night.needs(), await night.runs("session_id", "outcome")) == (
        {"s": "your_turn"},
        [("s", "finished")],
    )


@in_virtual_time
async def test_a_server_that_only_does_not_answer_after_a_restart_has_not_failed(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(5)
    await night.stop()
    night.agent.reachable = False
    await night.watch()
    await asyncio.sleep(200)
    assert [
        row["reason"] for row in (await night.rows()).values() if row["state"] == "failed"
    ] == []


@in_virtual_time
async def test_a_program_that_died_is_listed_at_once_though_its_parent_has_not_reaped_it(night):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        agent = night.launch("two", pid=process.pid)
        await night.watch()
        agent.start("s")
        await asyncio.sleep(5)
        await night.stop()
        night.kill(agent)
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        await night.watch()
        await asyncio.sleep(20)
        assert await night.needs() == {"s": "failed"}


@in_virtual_time
async def test_a_subagent_dies_with_its_program_though_its_root_moved_to_another(night):
    two = night.launch("two")
    await night.watch()
    night.agent.start("s")
    night.agent.start("kid", "s", background=True)
    await asyncio.sleep(2)
    night.agent.finish("s")
    await asyncio.sleep(5)
    two.start("s")
    await asyncio.sleep(2)
    night.kill(night.agent)
    await asyncio.sleep(10)
    two.finish("s")
    await asyncio.sleep(600)
    states = {key: (row["state"], row["reason"]) for key, row in (await night.rows()).items()}
    assert (await night.needs(), states["kid"][0]) == ({"s": "your_turn"}, "failed")


@in_virtual_time
async def test_cancelling_a_root_that_waits_for_background_subagents_cancels_its_run(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.start("kid", "s", background=True)
    night.agent.finish("s", "Started it.")
    await m.session("s", state="waiting")
    await m.do(r.Cancel("s"))
    await asyncio.sleep(5)
    assert (await night.runs("outcome"), await night.needs()) == ([("cancelled",)], {})


@in_virtual_time
async def test_a_failure_for_lack_of_time_is_still_a_failure_an_hour_later(night):
    m = await night.watch('enforce = true\n[limits]\nstep = "100s"\nturn = "103s"\n')
    night.agent.start("s", attended=False)
    await m.session("s", state="failed", needs_you="failed", timeout=300)
    await asyncio.sleep(3700)
    assert (await night.needs(), await night.runs("outcome")) == ({"s": "failed"}, [("failed",)])


@pytest.mark.parametrize("outcome", [e.Outcome.FAILED, e.Outcome.FINISHED])
@in_virtual_time
async def test_a_card_outlives_a_restart_though_its_server_lists_only_recent_sessions(
    night, outcome
):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(2)
    night.agent.finish("s", outcome=outcome)
    await asyncio.sleep(2)
    before = await night.needs()
    del night.agent.replays["s"]  # too old to be listed
    await night.watch()
    await asyncio.sleep(200)
    assert await night.needs() == before != {}


@in_virtual_time
async def test_a_lost_run_is_listed_though_its_session_is_back_without_a_turn(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(2)
    await night.stop()
    night.agent.replays["s"][:] = [e.SessionSeen("s")]
    await night.watch()
    await asyncio.sleep(200)
    assert await night.runs("outcome") == [("interrupted",)]
    assert await night.needs() == {"s": "failed"}


@in_virtual_time
async def test_a_snapshot_holds_all_that_is_known_even_before_the_next_pass(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.ask("s", "a")
    assert [ask["id"] for ask in (await m.backend.snapshot())["asks"]] == ["a"]
