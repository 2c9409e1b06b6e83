"""Real agents that Unstick cannot reach, started as people start them."""

import asyncio
import os

import pytest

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


@pytest.mark.parametrize(
    ("kind", "command", "label"),
    [
        (GeminiByAcp, ["gemini", "-m", "gemini-2.5-flash", "-i"], "Gemini CLI"),
        (CopilotByAcp, ["copilot", "-p"], "Copilot CLI"),
    ],
    ids=["gemini", "copilot"],
)
async def test_a_terminal_is_listed_once_and_its_watched_twin_is_not(
    tmp_path, kind, command, label
):
    with kind(tmp_path, env=WITH_NODE) as agent:
        watched = await asyncio.to_thread(agent.start, Hang())
        tmux, script = Tmux(agent), agent.model.learn(Script(Hang()))
        tmux.open(
            "work", agent.project, installed(f".bin/{command[0]}"), *command[1:], script.prompt
        )
        tmux.run("new-window", "-t", "work", "grep", command[0])
        await eventually(lambda: script.requests, 120, lambda: tmux.screen("work:0"))
        async with monitor(agent.unstick_home, discover=True) as m:
            await m.session(watched.id, running=True)
            (row,) = await settled(m)
            told, gone_to = await m.cli("status"), await m.cli("goto", f"pid={row['pid']}")

        assert (row["label"], row["directory"]) == (label, str(agent.project))
        assert f"unstick acp -- {command[0]} --acp" in told.stdout
        assert "Nothing needs you." not in told.stdout
        assert gone_to.returncode == 0, gone_to.stderr
        assert tmux.run("display-message", "-p", "#{pane_pid}").strip() == str(row["pid"])


async def test_an_ephemeral_codex_is_listed_once(tmp_path):
    with Codex(tmp_path, serve=False, env=WITH_NODE) as codex:
        script = codex.model.learn(Script(Hang()))
        flags = ("--ephemeral", "--skip-git-repo-check")
        codex.spawn(installed("@openai/codex/bin/codex.js"), "exec", *flags, script.prompt)
        await eventually(lambda: script.requests, 120)
        async with monitor(codex.unstick_home, discover=True) as m:
            (row,) = await settled(m)

    assert (row["label"], row["directory"]) == ("Codex", str(codex.project))
