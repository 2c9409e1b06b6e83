"""Unstick tells a lost connection from a quiet agent, and by default harms nothing."""

import pytest

from tests.live.bed.agent import Can
from tests.live.bed.script import Hang, Shell, Stream, Subagent
from tests.live.conformance.stage import CONFIG, requested
from tests.support.waiting import eventually
from unstick._core.model.abilities import Ability
from unstick._supervisor.timings import Timings

needs = pytest.mark.needs


@needs(Ability.SEE_PROGRESS)
async def test_an_overdue_session_is_left_running(stage):
    run = await stage.start(hang := Hang())
    m = await stage.watch()
    await m.configure(CONFIG + 'step = "1s"\n')

    def overdue(row):
        return row["id"] == run.id and row["deadline"] and row["deadline"]["remaining_s"] < -3

    await m.until(lambda snapshot: any(map(overdue, snapshot["sessions"])))
    assert not run.script.hung_up.is_set()
    hang.release.set()
    await m.session(run.id, outcome="finished")


@needs(Can.SUBAGENT)
async def test_polls_agree_with_the_stream_while_work_goes_on(stage):
    m = await stage.watch_afresh(timings=Timings(poll=1))
    hung = Subagent(Shell("echo one"), Hang())
    busy = await stage.start(*(Shell(f"sleep 0.5; echo {n}") for n in range(40)), Stream())
    await stage.start(Shell("echo two"), hung)
    await requested(hung.script, 2)
    server = (await m.session(busy.id, running=True))["server"]
    await m.server(id=server, health="connected")

    checks = set()

    async def polled_four_times():
        row = await m.server(id=server)
        assert (row["health"], row["skipped_events"]) == ("connected", 0), row
        checks.add(row["checked_at"])
        return len(checks) >= 4

    await eventually(polled_four_times)


@needs(Can.RESTART, Can.SUBAGENT)
async def test_a_killed_server_has_failed_and_comes_back_with_no_ghosts(stage):
    hung = Subagent(Hang())
    parent, asking = await stage.start(hung), await stage.start_asking(Shell("touch ghost"))
    await requested(hung.script)
    m = await stage.watch()
    child = await m.session(parent_id=parent.id, running=True)
    await m.ask(session_id=asking.id)
    sessions = (parent.id, child["id"], asking.id)

    await stage.call(stage.agent.kill)
    for session in sessions:
        assert "crashed or was killed" in (await m.session(session, state="failed"))["reason"]
    await m.server(id=child["server"], health="lost")
    await stage.call(stage.agent.launch)
    await m.server(id=child["server"], health="connected")

    for session in sessions:
        await m.session(session, state="failed", outcome="interrupted")
    await m.until(lambda s: not s["asks"] and not any(row["running"] for row in s["sessions"]))
    fresh = await stage.start(Stream())
    await m.session(fresh.id, state="working")
    await m.server(id=child["server"], health="connected")
