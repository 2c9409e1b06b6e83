"""Real agents that Unstick cannot reach, started as people start them."""

import asyncio
import os

from tests.live.bed.agent import TOOLS, installed
from tests.live.bed.script import Hang, Script
from tests.live.bed.tmux import Tmux
from tests.runtimes.acp.harness import CopilotByAcp, GeminiByAcp
from tests.runtimes.codex.harness import Codex
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._runtimes.unwatched.source import SETTLES_IN

WITH_NODE = {"PATH": f"{TOOLS / 'conda/bin'}:{os.environ['PATH']}"}


async def settled(m):
    """The agents that are listed once every process has had time to be."""
    began = (await m.backend.snapshot())["supervisor"]["passed_at"]
    await m.until(lambda s: s["supervisor"]["passed_at"] > began + SETTLES_IN + 3)
    return (await m.backend.snapshot())["unreachable"]


async def test_a_terminal_is_listed_once_and_its_watched_twin_is_not(tmp_path):
    with GeminiByAcp(tmp_path, env=WITH_NODE) as agent:
        watched = await asyncio.to_thread(agent.start, Hang())
        tmux, script = Tmux(agent), agent.model.learn(Script(Hang()))
        flags = ("-m", "gemini-2.5-flash", "-i", script.prompt)
        tmux.open("work", agent.project, installed(".bin/gemini"), *flags)
        tmux.run("new-window", "-t", "work", "grep", "gemini")
        await eventually(lambda: script.requests, 120, lambda: tmux.screen("work:0"))
        async with monitor(agent.unstick_home, discover=True) as m:
            await m.session(watched.id, running=True)
            (row,) = await settled(m)
            told, gone_to = await m.cli("status"), await m.cli("goto", f"pid={row['pid']}")

        assert (row["label"], row["directory"]) == ("Gemini CLI", str(agent.project))
        assert "unstick acp -- gemini --acp" in told.stdout
        assert "Nothing needs you." not in told.stdout
        assert gone_to.returncode == 0, gone_to.stderr
        assert tmux.run("display-message", "-p", "#{pane_pid}").strip() == str(row["pid"])


async def test_a_copilot_is_listed_once_as_a_session_with_the_proxy_or_without(tmp_path):
    with CopilotByAcp(tmp_path, env=WITH_NODE) as agent:
        proxied = await asyncio.to_thread(agent.start, Hang())
        script = agent.model.learn(Script(Hang()))
        agent.spawn(installed(".bin/copilot"), "-p", script.prompt)
        await eventually(lambda: script.requests, 120)
        async with monitor(agent.unstick_home, discover=True) as m:
            await m.session(proxied.id, runtime="acp", running=True)
            await m.session(runtime="copilot", running=True)

            assert await settled(m) == []
            snapshot = await m.backend.snapshot()
            assert (len(snapshot["sessions"]), len(snapshot["servers"])) == (2, 2)


async def test_an_ephemeral_codex_is_listed_once(tmp_path):
    with Codex(tmp_path, serve=False, env=WITH_NODE) as codex:
        script = codex.model.learn(Script(Hang()))
        flags = ("--ephemeral", "--skip-git-repo-check")
        codex.spawn(installed("@openai/codex/bin/codex.js"), "exec", *flags, script.prompt)
        await eventually(lambda: script.requests, 120)
        async with monitor(codex.unstick_home, discover=True) as m:
            (row,) = await settled(m)

    assert (row["label"], row["directory"]) == ("Codex", str(codex.project))
