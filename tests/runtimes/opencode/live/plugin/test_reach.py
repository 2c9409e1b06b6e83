"""A plain 1.x terminal and `opencode run` open no port, and are reached through the plugin."""

import os
import pty
import re
import signal
import termios
import threading
from asyncio import to_thread
from contextlib import AsyncExitStack, suppress

import pytest

from tests.live.bed.script import Hang, Question, Say, Script, Shell, Stream, Subagent
from tests.live.conformance.stage import requested
from tests.runtimes.opencode.harness import PASSWORD, OpenCode1
from tests.runtimes.opencode.live.plugin.plugged import (
    deadline_of,
    install_plugin,
    plugin_client,
    result_of,
)
from tests.support.monitor import monitor, watching
from tests.support.waiting import eventually
from unstick._core.api.requests import AnswerAsk, Cancel, ReplyToAsk, RetrySession, StopCommand

NOT_FORWARDED = [
    "GET /config/providers",
    "PATCH /config",
    "GET /provider",
    "GET /file/content?path=opencode.json",
    "GET /session/ses_x/../../provider",
    "GET /session/..%2Fconfig",
    "GET //localhost/provider",
    "POST /session",
    "POST /session/ses_x/shell",
    "POST /pty",
    "PUT /auth/mock",
    "DELETE /session/ses_x",
]


@pytest.fixture
def agent(tmp_path):
    with OpenCode1(tmp_path, serve=False, prepare=install_plugin) as agent:
        yield agent


class Terminal:
    """OpenCode's own interface, playing a script on a pseudo-terminal."""

    def __init__(self, agent, script):
        self._printed = bytearray()
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (50, 160))
        agent.env["TERM"] = "xterm-256color"
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        prompt = agent.model.learn(script).prompt
        self.process = agent.spawn(agent.binary, "--prompt", prompt, **streams)
        os.close(terminal)
        threading.Thread(target=self._read, args=(screen,), daemon=True).start()

    def _read(self, screen):
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                self._printed += chunk
        os.close(screen)

    @property
    def text(self) -> str:
        return re.sub(rb"\x1b\[[0-?]*[ -/]*[@-~]", b"", self._printed).decode(errors="replace")


def ancestors(ask):
    """The subagents above an ask, which may be shown before a reading has described them."""
    return [title.split()[0] for title in ask["ancestry"][1:]]


@pytest.mark.parametrize("first", ["terminal", "unstick"])
async def test_a_nested_ask_that_the_terminal_never_shows_is_answered(agent, first):
    grandchild = Subagent(Shell("touch deep"), title="inner")
    script = Script(Subagent(grandchild, title="outer"), Shell("touch shallow"))
    async with AsyncExitStack() as stack:
        if first == "unstick":
            m = await stack.enter_async_context(monitor(agent.unstick_home, discover=True))
        terminal = Terminal(agent, script)
        await eventually(lambda: grandchild.script.requests, 120, lambda: terminal.text)
        if first == "terminal":
            m = await stack.enter_async_context(monitor(agent.unstick_home, discover=True))

        ask = await m.ask(command="touch deep")
        await m.until(lambda snapshot: ancestors(snapshot["asks"][-1]) == ["outer", "inner"])
        snapshot = await m.backend.snapshot()
        assert [row["url"].partition(":")[0] for row in snapshot["servers"]] == ["unix"]
        await m.until(lambda snapshot: not snapshot["unreachable"])
        assert "Permission" not in terminal.text
        await m.do(ReplyToAsk(ask["id"], "once"))
        await eventually((agent.project / "deep").exists)

        await eventually(lambda: "Permission" in terminal.text)  # it does show the root's
        await m.do(ReplyToAsk((await m.ask(command="touch shallow"))["id"], "once"))
        await m.session(parent_id=None, state="idle", outcome="finished")

        await to_thread(agent.kill)
        await m.until(lambda snapshot: not snapshot["servers"])


async def test_every_control_works_through_the_socket_and_nothing_else_is_forwarded(agent):
    hung = Subagent(Hang())
    script = Script(Question(), Shell("sleep 621"), hung, Hang(), Say("again"))
    async with monitor(agent.unstick_home, discover=True) as m:
        terminal = Terminal(agent, script)
        ask = await m.ask(kind="question", timeout=120)
        root = ask["session_id"]
        await m.do(AnswerAsk(ask["id"], (("Postgres",),)))
        assert "Postgres" in await to_thread(result_of, script, 0)

        await deadline_of(m, root, limit="call", owner="unstick")
        await m.do(StopCommand(root, "too slow"))
        assert "too slow" in await to_thread(result_of, script, 1)

        await requested(hung.script)
        await m.do(Cancel((await m.session(parent_id=root, running=True))["id"], "stuck"))
        assert "<task_error>" in await to_thread(result_of, script, 2)

        await m.do(RetrySession(root))
        await m.session(root, state="idle", outcome="finished")
        page = await m.backend.conversation(root)
        assert (page["messages"][0]["text"], page["note"]) == (script.prompt, "")
        assert page["messages"][-1]["text"] == "again"

    with plugin_client(agent, terminal.process.pid) as client:
        assert client.get("/config").json() == {"mcp": {}}
        for route in NOT_FORWARDED:
            method, target = route.split()
            answer = client.request(method, "/", extensions={"target": target.encode()})
            assert answer.status_code == 403, route


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_opencode_run_appears_and_ends_quietly_when_unstick_is_lost(agent, fate):
    agent.env["OPENCODE_SERVER_PASSWORD"] = PASSWORD  # which Unstick need not know
    hang = Hang(then=Shell("sleep 622", timeout=3))
    script = agent.model.learn(Script(hang, Stream(every=0, count=5000, word="x" * 100)))
    async with watching(agent.unstick_home) as m:
        process = agent.spawn(agent.binary, "run", script.prompt)
        await m.session(directory=str(agent.project), running=True, timeout=120)
        m.process.send_signal(fate)
        hang.release.set()
        assert await to_thread(process.wait, 120) == 0
        m.process.kill()
    result = result_of(script)
    assert "timeout 3000 ms" in result
    printed = re.sub(r"\x1b\[\d*m", "", agent.log.read_text()).replace("x" * 500_000, "ANSWER")
    assert printed.split() == f"> build · m $ sleep 622 {result} ANSWER".split()
    assert not list(m.paths.run_dir.glob("tui-*"))


async def test_opencode_run_is_reported_with_its_whole_answer_or_as_interrupted(agent, monkeypatch):
    monkeypatch.setenv("HOME", str(agent.home))
    answer = "a line of the answer\n" * 400 + "the end"

    async def reported(**wanted):
        runs = (await m.backend.report(0))["runs"]
        return any(wanted.items() <= run.items() for run in runs)

    async with monitor(agent.unstick_home, discover=True) as m:
        script = agent.model.learn(Script(hold := Hang(then=Say(answer))))
        agent.spawn(agent.binary, "run", script.prompt)
        await m.session(running=True, timeout=120)
        await m.server(health="connected")
        hold.release.set()
        await eventually(lambda: reported(outcome="finished", answer=answer))

        process = agent.spawn(agent.binary, "run", agent.model.learn(Script(Stream())).prompt)
        await m.session(running=True, timeout=120)
        await m.server(url=f"unix:{m.paths.run_dir}/tui-{process.pid}.sock", health="connected")
        process.send_signal(signal.SIGINT)
        await eventually(lambda: reported(outcome="interrupted", reason="interrupted with Ctrl-C"))
