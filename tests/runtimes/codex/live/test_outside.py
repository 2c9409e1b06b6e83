"""Codex that does not use its daemon: read from its files, or reached through the shim."""

import asyncio
import itertools
import json
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from tests.live.bed.script import Hang, HttpError, Say, Script, Shell, Subagent
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import QUICK_STALL, child_of, sleeping, watch
from tests.support.monitor import UNSTICK
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, ReplyToAsk, SendMessage


@pytest.fixture
def codex(tmp_path):
    with Codex(tmp_path, serve=False) as agent:
        yield agent


class Editor:
    """A client of `codex app-server` on standard input and output, as an editor's extension is."""

    def __init__(self, process):
        self.process, self._ids = process, itertools.count(1)

    def send(self, **message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def next(self, **wanted):
        messages = map(json.loads, self.process.stdout)
        return next(each for each in messages if wanted.items() <= each.items())

    def call(self, method, **params):
        self.send(id=(number := f"own-{next(self._ids)}"), method=method, params=params)
        return self.next(id=number)["result"]


@contextmanager
def editing(codex, program, *moves):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = codex.spawn(*program, "app-server", "--analytics-default-enabled", **pipes)
    with process.stdin, process.stdout:
        editor, script = Editor(process), codex.model.learn(Script(*moves))
        editor.call("initialize", clientInfo={"name": "codex_vscode", "version": "1"})
        editor.send(method="initialized")
        thread = editor.call("thread/start", cwd=str(codex.project))["thread"]["id"]
        editor.call("turn/start", threadId=thread, input=[{"type": "text", "text": script.prompt}])
        yield editor, thread, script


async def test_an_editors_codex_is_read_with_no_set_up(codex):
    command = "touch made; sleep 951"
    moves = Say("First."), Shell(command), Subagent(Say("Found.")), HttpError(400, "no such model")
    with editing(codex, [codex.binary], *moves) as (editor, thread, script):
        async with watch(codex, discover=True) as m:
            row = await m.session(thread, outcome="finished", last_words="First.", tokens=1100)
            assert (row["title"], row["directory"]) == (script.prompt, str(codex.project))
            assert "codex-shim" in str(row["off"])

            words = [{"type": "text", "text": "Go on."}]
            await asyncio.to_thread(editor.call, "turn/start", threadId=thread, input=words)
            await m.ask(session_id=thread, detail=command)
            asked = editor.next(method="item/commandExecution/requestApproval")
            editor.send(id=asked["id"], result={"decision": "accept"})
            await m.session(thread, state="working", needs_you=None)
            (await eventually(lambda: sleeping(951))).terminate()

            await child_of(m, thread, outcome="finished")
            assert "no such model" in (await m.session(thread, state="failed"))["reason"]
            messages = (await m.backend.conversation(thread))["messages"]
            texts = [script.prompt, "First.", "Go on.", command]
            assert [each["text"] for each in messages[:4]] == texts


async def test_each_exec_is_recorded_with_how_it_ended(codex):
    hangs = {name: Hang() for name in ("finished", "cancelled", "failed")}
    async with watch(codex, discover=True) as m:
        processes, threads = {}, {}
        for name, hang in hangs.items():
            script = codex.model.learn(Script(Shell("true"), hang))
            processes[name] = codex.spawn(
                codex.binary, "exec", "--skip-git-repo-check", script.prompt
            )
            threads[(await m.session(title=script.prompt, running=True, tokens=1100))["id"]] = name
        hangs["finished"].release.set()
        processes["cancelled"].send_signal(signal.SIGINT)
        processes["failed"].kill()

        async def ended():
            runs = (await m.backend.report(since=0))["runs"]
            return all(run["ended_at"] for run in runs) and runs

        await m.until(lambda snapshot: not any(row["running"] for row in snapshot["sessions"]))
        runs = await eventually(ended)
    assert {run["session_id"]: run["outcome"] for run in runs} == threads


async def test_a_terminal_outside_the_daemon_has_go_to(codex):
    terminal = codex.terminal(Hang(), flags=["-c", 'model="m"'])
    async with watch(codex, discover=True) as m:
        await m.until(
            lambda s: [row for row in s["sessions"] if (row["terminal"] or {}).get("pid")]
        )
        assert (await m.session(running=True))["terminal"]["pid"] == terminal.pid


async def test_through_the_shim_an_editors_codex_is_controlled_and_ends_with_the_editor(codex):
    codex.env["UNSTICK_CODEX"] = str(codex.binary)
    shim = [*UNSTICK, "codex-shim"]
    version = subprocess.run([*shim, "--version"], env=codex.env, capture_output=True, text=True)
    assert version.stdout.startswith("codex-cli")
    moves = Shell("touch made"), Hang(), Say("Back."), Hang()
    with editing(codex, shim, *moves) as (editor, thread, script):
        (server,) = psutil.Process(editor.process.pid).children()
        async with watch(codex, QUICK_STALL, discover=True) as m:
            await m.do(ReplyToAsk((await m.ask(command="touch made"))["id"], "once"))
            await asyncio.to_thread(editor.next, method="serverRequest/resolved")
            await m.session(thread, state="stalled")
            await m.do(Cancel(thread))
            await m.do(SendMessage(thread, "Go on."))
            await m.session(thread, needs_you="your_turn", last_words="Back.")
            await m.do(SendMessage(thread, "And on."))
            await eventually(lambda: len(script.requests) == 4)

            editor.process.stdin.close()

            await m.until(lambda snapshot: not snapshot["sessions"])
        await asyncio.to_thread(editor.process.wait, 60)
        assert not server.is_running()
