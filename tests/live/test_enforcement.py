"""Deadlines acted on, on both real OpenCode dialects.

Each test sets its scene under the default limits, and only then shortens them. Those whose
subject is Unstick's alone run on one dialect.
"""

import asyncio
import signal
import time

import pytest

from tests.live.bed.relay import Fault, Relay
from tests.live.bed.script import Hang, Say, Shell, Subagent
from tests.live.conformance.stage import requested
from tests.support.monitor import monitor, watching
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, Extend, ReplyToAsk
from unstick._supervisor.timings import Timings

on_one_dialect = pytest.mark.parametrize("opencode", ["opencode2"], indirect=True)
SOON = Timings(first_retry=0.5)


def limits(enforce=True, more="", **values):
    keys = "".join(f"{key} = {value}\n" for key, value in ({"grace": 0} | values).items())
    return f"enforce = {str(enforce).lower()}\n[limits]\n{keys}{more}"


async def start(agent, *moves):
    return await asyncio.to_thread(agent.start, *moves)


async def set_limits(m, **values):
    await m.configure(limits(**values))


async def cancels(m):
    return [entry for entry in await m.backend.history() if entry["action"] == "cancel"]


async def test_a_hung_subagent_is_cancelled_and_its_parent_told(opencode, tmp_path):
    async with monitor(tmp_path, limits(), [opencode.url]) as m:
        await m.server(health="connected")
        run = await start(opencode, Subagent(Hang(after="half a thought")), Say("went on"))
        await m.session(parent_id=run.id, reason="writing")
        await set_limits(m, subagent=3)
        child = await m.session(parent_id=run.id, outcome="cancelled")
        await m.session(run.id, outcome="finished")
        assert child["ended_at"] - child["started_at"] >= 3
        for text in (
            "<task_error>",
            "3s (limits.subagent)",
            f"task_id: {child['id']}",
            "half a thought",
        ):
            assert run.script.heard(text)
        await m.entry(action="cancel", actor="deadline", outcome="done")
        assert [entry["session_id"] for entry in await cancels(m)] == [child["id"]]


@on_one_dialect
@pytest.mark.parametrize(
    "config", [limits(subagent=0), limits(False, subagent=1)], ids=["no limit", "off"]
)
async def test_with_no_limit_or_the_switch_off_nothing_is_cancelled(opencode, tmp_path, config):
    run = await start(opencode, Subagent(Hang()))
    async with monitor(tmp_path, config, [opencode.url]) as m:
        child = await m.session(parent_id=run.id, running=True)
        await m.passes(3)
        child = await m.session(child["id"])
        assert child["running"]
        assert child["deadline"]["limit"] == ("step" if "true" in config else "subagent")
        assert not await cancels(m)


async def test_a_hung_grandchild_is_cancelled_without_its_parent(opencode, tmp_path):
    middle = Subagent(Subagent(Hang(), title="deep"), Say("did without"), title="middle")
    async with monitor(tmp_path, limits(), [opencode.url]) as m:
        await m.server(health="connected")
        run = await start(opencode, middle)
        await requested(middle.script.moves[0].script)
        await set_limits(m, subagent=8, stall=1)
        await m.entry(action="cancel")
        await set_limits(m)
        await m.session(run.id, outcome="finished")
        parent = await m.session(parent_id=run.id, outcome="finished")
        deep = await m.session(parent_id=parent["id"], outcome="cancelled")
        assert middle.script.heard(f"task_id: {deep['id']}")
        assert run.script.heard("did without")
        assert [entry["session_id"] for entry in await cancels(m)] == [deep["id"]]


async def test_a_timed_tool_outlasts_its_step_which_then_counts_afresh(opencode, tmp_path):
    command = "until [ -e built ]; do sleep 0.2; done; echo built-$((6*7))"
    async with monitor(tmp_path, limits(), [opencode.url]) as m:
        await m.server(health="connected")
        run = await start(opencode, Shell(command, timeout=200), Hang())
        await m.session(run.id, command=command)
        short = {"step": 4, "renew": "false", "more": "[retry]\nattempts = 1"}
        await set_limits(m, **short)
        await m.passes(6)
        await set_limits(m)  # a busy machine may be slow to begin the next step
        returned = time.time()
        (run.directory / "built").touch()
        await requested(run.script, 2)
        await set_limits(m, **short)
        row = await m.session(run.id, state="failed")
        assert run.script.heard("built-42")
        assert row["ended_at"] >= returned + 4
        assert "step 2 ran longer than 4s (limits.step)" in row["reason"]


async def test_a_call_past_its_own_limit_ends_the_step(opencode, tmp_path):
    config = limits(more="[limits.tools]\nbash = 2\n")
    async with monitor(tmp_path, limits(), [opencode.url], timings=SOON) as m:
        await m.server(health="connected")
        run = await start(opencode, Shell("sleep 100"), Say())
        await m.session(run.id, command="sleep 100")
        await m.configure(config)
        await m.session(run.id, outcome="finished")
        assert run.script.heard("`sleep 100` ran longer than 2s (limits.tools.bash)")


@on_one_dialect
async def test_only_a_person_lifts_the_turn_limit(opencode, tmp_path):
    async with monitor(tmp_path, limits(turn=200), [opencode.url]) as m:
        await m.server(health="connected")
        lifted = await start(opencode, Shell("sleep 100", timeout=300))
        await m.session(lifted.id, running=True)
        await m.do(Extend(lifted.id, 120))
        run = await start(opencode, Shell("sleep 100", timeout=300))
        await m.session(run.id, command="sleep 100")
        await set_limits(m, turn=2)
        row = await m.session(run.id, outcome="cancelled")
        assert row["reason"] == "cancelled: turn ran longer than 2s (limits.turn)"
        assert (row["retry_at"], (await m.session(lifted.id))["running"]) == (None, True)


async def test_a_hung_root_is_tried_three_times_and_a_persons_cancel_never(opencode, tmp_path):
    async with monitor(tmp_path, limits(), [opencode.url], timings=SOON) as m:
        await m.server(health="connected")
        by_hand = await start(opencode, Hang(), Hang())
        await m.session(by_hand.id, running=True)
        await m.do(Cancel(by_hand.id))
        run = await start(opencode, Hang(), Hang(), Hang(), Hang())
        await set_limits(m, step=3)
        reason = (await m.session(run.id, state="failed", timeout=120))["reason"]
        assert reason.endswith("for 12s (limits.step × 4); gave up after 3 attempts")
        assert (len(run.script.requests), len(by_hand.script.requests)) == (3, 1)
        assert run.script.heard("attempt 3 of 3")
        entries = await m.backend.history(session=run.id)
        assert [entry["action"] for entry in entries] == [
            "cancel",
            "retry",
            "cancel",
            "retry",
            "cancel",
        ]


async def test_nothing_is_cancelled_while_an_ask_is_pending_below(opencode, tmp_path):
    run = await start(opencode, Subagent(Subagent(Shell("touch allowed"))))
    await eventually(lambda: asyncio.to_thread(opencode.is_asking, run))
    async with monitor(tmp_path, limits(step=1, subagent=1, turn=1), [opencode.url]) as m:
        await m.ask(command="touch allowed")
        await m.passes(4)
        assert (await m.session(run.id))["deadline"]["paused"]
        assert not await cancels(m)


@on_one_dialect
async def test_nothing_is_cancelled_without_contact_and_grace_follows(opencode, tmp_path):
    with Relay(opencode.url) as relay:
        async with monitor(tmp_path, limits(), [relay.url]) as m:
            await m.server(health="connected")
            run = await start(opencode, Subagent(Hang()))
            child = await m.session(parent_id=run.id, running=True)
            relay.fail("GET ", Fault.DROP)
            relay.cut_streams()
            await m.session(child["id"], state="unknown")
            await set_limits(m, subagent=1, grace=4)
            await m.passes(6)
            assert not await cancels(m)
            healed = time.time()
            relay.heal()
            assert (await m.session(child["id"], outcome="cancelled"))["ended_at"] >= healed + 4


async def test_a_stream_of_heartbeats_gets_no_healthy_session_cancelled(opencode, tmp_path):
    with Relay(opencode.url) as relay:
        async with monitor(tmp_path, limits(), [relay.url]) as m:
            await m.server(health="connected")
            first = Hang(then=Shell("true"))
            steps = [lambda n=n: time.sleep(0.5) or Shell(f"echo {n}") for n in range(24)]
            run = await start(opencode, first, *steps)
            await m.session(run.id, running=True)
            relay.heartbeats_only = True
            first.release.set()
            await requested(run.script, 2)
            await set_limits(m, step=8)
            await m.saw_server(health="degraded")
            await m.session(run.id, outcome="finished", timeout=120)
            assert not await cancels(m)


@on_one_dialect
async def test_waking_from_sleep_gives_grace(opencode, tmp_path):
    async with watching(tmp_path, "--no-discover", "--server", opencode.url, config=limits()) as m:
        await m.server(health="connected")
        run = await start(opencode, Subagent(Hang()))
        child = await m.session(parent_id=run.id, running=True)
        await set_limits(m, subagent=6, grace=5)
        m.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(8)  # this is the sleep
        woke = time.time()
        m.process.send_signal(signal.SIGCONT)
        assert (await m.session(child["id"], outcome="cancelled"))["ended_at"] >= woke + 5
        await eventually(lambda: "by deadline: subagent made no progress for 6s" in m.output)


async def test_extensions_and_attempts_survive_a_crash(opencode, tmp_path):
    flags = ("--no-discover", "--server", opencode.url)
    short = {"step": 5, "more": "[retry]\nattempts = 2"}
    async with watching(tmp_path, *flags, config=limits()) as m:
        await m.server(health="connected")
        extended = await start(opencode, Hang())
        await m.session(extended.id, reason="waiting for the first token")
        await m.do(Extend(extended.id, 600))
        retried = await start(opencode, Hang(), Hang(), Hang())
        await set_limits(m, **short)
        await m.saw(retried.id, state="retrying")
        before = (await m.session(extended.id))["deadline"]["at"]
        m.process.kill()
    async with watching(tmp_path, *flags, config=limits(**short)) as m:
        after = (await m.session(extended.id, running=True))["deadline"]["at"]
        assert after == pytest.approx(before, abs=0.01)  # both are the one time that was stored
        assert "gave up after 2 attempts" in (await m.session(retried.id, state="failed"))["reason"]
        assert len(retried.script.requests) == 2


async def test_a_pause_survives_a_crash(opencode, tmp_path):
    flags, config = ("--no-discover", "--server", opencode.url), limits(subagent=300, renew="false")
    async with watching(tmp_path, *flags, config=config) as m:
        await start(opencode, Subagent(Shell("touch paused"), Hang()))
        ask = await m.ask(command="touch paused")
        await m.passes(3)
        await m.do(ReplyToAsk(ask["id"], "once"))
        before = await m.session(ask["session_id"], reason="waiting for the first token")
        assert before["deadline"]["at"] > before["started_at"] + 303
        m.process.kill()
    async with watching(tmp_path, *flags, config=config) as m:
        after = await m.session(ask["session_id"], reason="waiting for the first token")
        assert after["deadline"]["at"] == pytest.approx(before["deadline"]["at"], abs=1)
