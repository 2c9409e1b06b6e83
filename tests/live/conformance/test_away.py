"""A night under Away, scaled down: every hang and loop is ended, and no healthy job is touched."""

import time

import pytest

from tests.live.bed.agent import Can
from tests.live.bed.script import Hang, Say, Shell
from tests.live.conformance.stage import told
from tests.live.sitting import Sitting, interventions, outcomes, waiting_for
from tests.support.waiting import eventually
from unstick._core.api import requests as r
from unstick._core.model.abilities import Ability

LIMIT = 12
AWAY = "[away]\nrepeats = 6\n"
SHORT = f"{AWAY}[limits]\nstep = {LIMIT}\nsubagent = {LIMIT}\nstall = 6\ngrace = 1\n"
ADVICE = "`tail -f build.py` watches for changes, and does not end by itself"


def has_cause(title, kind):
    def found(snapshot):
        rows = (row for row in snapshot["sessions"] if row["title"] == title)
        return any(row["cause"] and row["cause"]["kind"] == kind for row in rows)

    found.__doc__ = f"{title} has the cause {kind}"
    return found


@pytest.mark.needs(Can.SUBAGENT, Ability.CANCEL_SUBAGENT, Ability.RETRY, Ability.MESSAGE)
async def test_only_what_hangs_or_loops_is_ended(stage):
    agent, m = stage.agent, await stage.watch_afresh(AWAY)
    await m.do(r.GoAway())
    sitting, runs = Sitting(agent, step_every=3), []

    def watch():
        script = runs[0].script
        return Say() if script.heard(ADVICE) else waiting_for(agent, script, Say("It still runs."))

    try:
        await sitting.start()
        runs.append(await stage.start(Shell("tail -f build.py"), *[watch] * 99, title="watcher"))
        again = Shell("cat nothing")
        gate = Hang(then=again)  # or it could be stopped before it has been warned
        loop = await stage.start(*[again] * 4, gate, *[again] * 9, Hang(), title="loop")
        await m.entry(action="message", session_id=loop.id, outcome="done")
        gate.release.set()
        await eventually(lambda: sitting.has_begun, 90)
        await m.until(has_cause("polls", "polling"))
        await m.until(has_cause("watcher", "watching"))
        stopped = await m.session(loop.id, state="failed")

        await m.configure(SHORT)
        shortened = time.time()
        await told(runs[0].script, ADVICE)
        await m.session(runs[0].id, outcome="finished")
        await m.session(sitting.hung_model.id, outcome="finished")
        await m.session(title="hung", outcome="cancelled")
        await m.until(lambda s: s["supervisor"]["passed_at"] > shortened + LIMIT + 3)
        await m.configure(AWAY)
    finally:
        sitting.release()

    healthy = {job.title: "finished" for job in sitting.healthy}
    assert await outcomes(m, sitting) == {"hung": "cancelled", **healthy}
    assert "6 repeats (away.repeats): it ran `cat nothing`" in stopped["reason"]
    assert loop.script.heard("You are in a loop")
    alone = ["stop_command"] if agent.offers(Ability.STOP_COMMAND) else ["cancel", "retry"]
    assert sorted(await interventions(m)) == [
        ("hung", "cancel"),
        ("hung model", "cancel"),
        ("hung model", "retry"),
        ("loop", "cancel"),
        ("loop", "message"),
        *(("watcher", action) for action in alone),
    ]
