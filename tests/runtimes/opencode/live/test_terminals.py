"""OpenCode as people run it, in terminals: who shows a session, who waits for it, and who quit."""

import subprocess
from asyncio import to_thread

import pytest

from tests.live.bed.script import Hang, Say, Script, Shell
from tests.live.bed.tmux import Tmux
from tests.live.conformance.stage import requested
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.support.loopback import wait_for
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A bed's root whose home is Unstick's too, as on a person's machine."""
    monkeypatch.setenv("HOME", str(tmp_path / "bed" / "home"))
    return tmp_path / "bed"


def pid_in(tmux, name):
    return int(tmux.run("display", "-p", "-t", name, "#{pane_pid}"))


def type_prompt(tmux, name, script, ready):
    wait_for(lambda: ready in tmux.screen(name), what=f"{ready} on the screen")
    tmux.press(name, script.prompt)
    wait_for(lambda: script.prompt in tmux.screen(name), what="the prompt on the screen")
    tmux.press(name, "Enter")


async def is_gone(m, session):
    await m.until(lambda snapshot: session not in {row["id"] for row in snapshot["sessions"]})


async def test_a_1x_terminal_that_resumes_another_folders_session(root, tmp_path):
    with OpenCode1(root) as agent:
        subprocess.run(["git", "init", "-q", agent.project], check=True)
        run = agent.start(Say("made here"), directory=agent.project / "sub")
        wait_for(lambda: not agent.is_busy(run))
        agent.kill()
        tmux, script = Tmux(agent), agent.model.learn(Script(Shell("touch resumed")))
        # `-c` resumes the repository's latest session, as `-s` would, but does not name it.
        tmux.open("agent", agent.project, agent.binary, "--port", str(agent.port), "-c")
        type_prompt(tmux, "agent", script, ready="made here")
        wait_for(lambda: "Permission required" in tmux.screen("agent"))

        async with monitor(tmp_path / "unstick", discover=True) as m:
            ask = await m.ask(session_id=run.id, command="touch resumed", off=None)
            await m.do(ReplyToAsk(ask["id"], "once"))
            await requested(script, 2)
            row = await m.until(lambda s: s["sessions"][0]["terminal"] and s["sessions"][0])
            assert row["terminal"]["pid"] == pid_in(tmux, "agent")
        assert (run.directory / "resumed").exists()


async def test_the_2x_service_is_not_the_terminal_and_its_stop_is_no_crash(root, tmp_path):
    with OpenCode2(root, service=True, config={"agents": {"title": {"disabled": True}}}) as agent:
        tmux, script = Tmux(agent), agent.model.learn(Script(Say("Redis or Postgres?")))
        (elsewhere := root / "elsewhere").mkdir()
        tmux.open("other", elsewhere, agent.binary)
        tmux.open("agent", agent.project, agent.binary)
        async with monitor(tmp_path / "unstick", discover=True) as m:
            await m.server(health="connected")
            await to_thread(wait_for, lambda: "Ask anything" in tmux.screen("other"))
            # It draws its prompt before it knows its model, and until then ignores Enter.
            await to_thread(type_prompt, tmux, "agent", script, ready="Build · m mock")
            session = (await m.session(needs_you="your_turn"))["id"]
            row = await m.until(lambda s: s["sessions"][0]["terminal"] and s["sessions"][0])
            assert row["terminal"]["pid"] == pid_in(tmux, "agent")

            once = agent.model.learn(Script(Say("Anything else?")))
            agent.spawn(agent.binary, "run", once.prompt)
            row = await m.session(state="idle", last_words="Anything else?")
            assert row["needs_you"] is None
            await m.session(session, needs_you="your_turn", timeout=0)

            tmux.press("agent", "C-c")
            await m.session(session, needs_you=None)

            run = await to_thread(agent.start, Hang())
            await m.session(run.id, running=True)
            agent.spawn(agent.binary, "service", "stop")
            await eventually(lambda: agent.process.poll() is not None)
            await is_gone(m, run.id)
            assert not [e for e in await m.backend.history() if "crash" in str(e)]
