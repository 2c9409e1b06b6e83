"""Trouble that looks like something else: each is named for what it is."""

import json
import os
import signal
import sys
from asyncio import to_thread

import pytest

from tests.live.bed.script import Hang, HttpError, Say, Script, Shell, Stream, Tool
from tests.live.conformance.stage import requested
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2, Thought
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, RetrySession
from unstick._supervisor.timings import Timings

CONFIG = '[limits]\nstall = "3s"\n'
FULL = HttpError(400, "This model's maximum context length is 200000 tokens.")
SUMMARY = (
    "## Objective\n- Round the tax\n\n## Work State\n### Active\n- tax\n\n## Next Move\n1. Go on"
)


async def caused(m, session, kind, **wanted):
    def find(snapshot):
        rows = (row for row in snapshot["sessions"] if row["id"] == session)
        rows = (row for row in rows if wanted.items() <= row.items())
        return next((row for row in rows if (row["cause"] or {}).get("kind") == kind), None)

    find.__doc__ = f"{session} with the cause {kind} and {wanted}"
    return await m.until(find)


async def test_an_mcp_server_that_hangs_at_the_start_is_named(tmp_path):
    gate = tmp_path / "go"
    slow = f"until [ -e {gate} ]; do sleep 0.2; done; exec {sys.executable} -m unstick mcp"
    servers = {
        "tracker": {"type": "local", "command": ["sh", "-c", slow], "timeout": 600_000},
        "ready": {"type": "local", "command": [sys.executable, "-m", "unstick", "mcp"]},
        "unused": {"type": "local", "command": ["false"], "enabled": False},
    }
    with OpenCode1(tmp_path / "bed", config={"mcp": servers}) as agent:
        script = agent.model.learn(Script(Hang()))
        async with monitor(tmp_path / "early", CONFIG, [agent.url]) as m:
            await m.server(health="connected")
            # In one folder they would share the start, and OpenCode may then cancel both.
            (other := tmp_path / "other").mkdir()
            cancelled, session = [
                await to_thread(agent.open_session, script.prompt, folder, "t", None)
                for folder in (other, agent.project)
            ]
            await caused(m, session, "mcp", state="stalled")
            await m.until(
                lambda s: any((r["cause"] or {}).get("name") == "tracker" for r in s["sessions"])
            )
            async with monitor(tmp_path / "late", CONFIG, [agent.url]) as late:
                await caused(late, session, "mcp", state="stalled")
            await caused(m, cancelled, "mcp")
            await m.do(Cancel(cancelled))
            await m.session(cancelled, outcome="cancelled")

            gate.touch()
            await caused(m, session, "model")


@pytest.mark.parametrize("bed", [OpenCode1, OpenCode2], ids=["v1", "v2"])
async def test_a_full_context_is_compacted_and_then_ctrl_c_is_no_crash(bed, tmp_path, bed_password):
    with bed(tmp_path / "bed", config={"compaction": {"auto": False}}) as agent:
        async with monitor(tmp_path / "unstick", servers=[agent.url]) as m:
            await m.server(health="connected")
            run = await to_thread(agent.start, Shell("true"), FULL, slow := Hang(then=Say(SUMMARY)))
            await caused(m, run.id, "context_full", state="failed")

            await m.do(RetrySession(run.id, message="mind the cents"))
            slow.release.set()

            def went_on():
                request = json.dumps(agent.model.requests[-1]["messages"])
                return "Round the tax" in request and "mind the cents" in request

            await eventually(went_on)
            await eventually(lambda: not agent.is_busy(run))
            await m.session(run.id, outcome="finished")
            await requested(agent.follow_up(run, Hang()))
            await m.session(run.id, running=True)

            os.killpg(agent.process.pid, signal.SIGINT)

            await m.until(lambda snapshot: not snapshot["sessions"])
            last = max((await m.backend.report(0))["runs"], key=lambda run: run["ended_at"])
            assert (last["outcome"], last["reason"]) == ("interrupted", "interrupted with Ctrl-C")


async def test_a_standalone_run_beside_the_service_has_not_failed(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "bed" / "home"))
    with OpenCode2(tmp_path / "bed", service=True) as agent:
        script = agent.model.learn(Script(hold := Hang(then=Say("all done"))))
        agent.spawn(agent.binary, "run", "--standalone", script.prompt)
        await eventually(lambda: script.requests)
        async with monitor(tmp_path / "unstick", discover=True, timings=Timings(poll=1)) as m:
            await m.server(health="connected")
            assert not [row for row in (await m.backend.snapshot())["sessions"] if row["outcome"]]
            hold.release.set()
            await m.session(outcome="finished", last_words="all done")


async def test_refused_calls_and_reasoning_that_repeats_itself_are_loops(opencode, tmp_path):
    shell = opencode.to_tool(Shell("")).name
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        await m.server(health="connected")
        scripts = [
            (*[Tool(shell, {})] * 6, Hang()),
            (*[Tool("no_such_tool", {"a": 1})] * 6, Hang()),
            (Stream(every=0.05, word=Thought("wait, " * 50)),),
        ]
        for run in [await to_thread(opencode.start, *moves) for moves in scripts]:
            await caused(m, run.id, "loop", state="looping")


async def test_a_suspended_server_stays_listed_with_its_work(opencode, tmp_path):
    run = await to_thread(opencode.start, Stream())
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        await m.server(health="connected")
        with opencode.frozen():
            await caused(m, run.id, "suspended")
            async with monitor(tmp_path / "late", discover=True) as late:
                await late.until(lambda snapshot: "suspended" in str(snapshot["unreachable"]))
        await m.session(run.id, state="working")
