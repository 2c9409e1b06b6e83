"""A scripted night on each agent, and the report of it in the morning."""

import asyncio
import json

import pytest

from tests.live.bed.script import Hang, Say, Shell, Stream
from tests.live.conformance.stage import requested
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.codex.harness import Codex
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.support.monitor import monitor, run_cli
from unstick._core.api import requests as r

CONFIG = '[limits]\nstall = "3s"\ngrace = "1s"\n[budget]\nrepeats = 4\n'


@pytest.fixture(params=[OpenCode1, OpenCode2, ClaudeCode, Codex], ids=lambda bed: bed.__name__)
def agent(request, tmp_path, bed_password):
    with request.param(tmp_path) as agent:
        yield agent


async def test_the_report_matches_the_night_count_by_count(agent):
    def watch():
        return monitor(agent.unstick_home, CONFIG, **agent.monitor_options())

    async def start(m, *moves):
        """Its first move waits until Unstick has seen the turn begin."""
        run = await asyncio.to_thread(agent.start, gate := Hang(then=moves[0]), *moves[1:])
        await m.session(run.id, running=True)
        gate.release.set()
        return run

    async def set_step_limit(m, limit):
        await m.configure(CONFIG.replace("[budget]", f'step = "{limit}"\n[budget]'))

    async with watch() as m:
        await m.do(r.GoAway())
        stall = await start(m, Hang(), Say("Second time lucky."))
        await m.session(stall.id, state="stalled")
        await set_step_limit(m, "2s")
        await m.entry(action="cancel", session_id=stall.id, outcome="done")
        await set_step_limit(m, "10m")
        loop = await start(m, *[Shell("echo same")] * 600)
        asker = await start(m, Shell("touch forbidden"), Say("I could not."))
        await m.session(stall.id, needs_you="your_turn")
        await m.session(loop.id, state="failed")
        await m.session(asker.id, needs_you="your_turn")
        finish = await start(m, Shell("echo one"), last := Hang(then=Say("All green.")))
        await requested(finish.script, 2)
    async with watch() as m:
        await m.session(finish.id, running=True)
        last.release.set()
        await m.session(finish.id, needs_you="your_turn")
        crash = await start(m, Stream())
        await asyncio.to_thread(agent.kill)
        assert "crashed or was killed" in (await m.session(crash.id, needs_you="failed"))["reason"]
        await m.entry(action="crash", session_id=crash.id)
        await m.until(lambda s: finish.id not in {row["id"] for row in s["sessions"]})
    async with watch() as m:
        await m.session(crash.id, state="failed", needs_you="failed")
        await m.do(r.ComeBack())
    agent.runs.clear()

    report = json.loads(run_cli(agent.unstick_home, "report", "--json").stdout)
    assert [(x["session_id"], x["outcome"], x["retries"]) for x in report["runs"]] == [
        (stall.id, "finished", 1),
        (loop.id, "cancelled", 0),
        (asker.id, "finished", 0),
        (finish.id, "finished", 0),
        (crash.id, "failed", 0),
    ]
    words = [x["last_words"] for x in report["runs"] if x["outcome"] == "finished"]
    assert words == ["Second time lucky.", "I could not.", "All green."]
    assert {(x["runtime"], x["directory"]) for x in report["runs"]} == {
        (agent.runtime.name, str(agent.project))
    }
    assert report["totals"]["decided"] == {
        "allowed": 0,
        "rejected": 1,
        "cancelled": 2,
        "retried": 1,
        "stopped": 0,
    }
    assert not (agent.project / "forbidden").exists()
