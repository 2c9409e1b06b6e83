"""Codex's own terminal, with Unstick present, absent, killed and frozen."""

import asyncio
import re
import signal

import pytest

from tests.live.bed.script import Hang, Say, Shell, Stream, Subagent
from tests.runtimes.codex.harness import Codex, CodexV1
from tests.support.monitor import monitor, watching
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, GoTo, ReplyToAsk
from unstick._platform.processes import Scanner
from unstick._runtimes.codex.source import CodexSource
from unstick._store.paths import Paths

DIALOG = "Would you like to run the following command?"


def install(agent):
    assert agent.spawn("unstick", "install", "codex").wait() == 0, agent.log.read_text()


async def test_a_terminal_that_was_already_waiting_is_found_and_answered(tmp_path):
    with Codex(tmp_path, serve=False) as codex:
        terminal = codex.terminal(Shell("touch approved"), Say("all done here"))
        terminal.wait_until_it_shows(DIALOG)
        async with monitor(codex.unstick_home, discover=True) as m:
            ask = await m.ask(command="touch approved")
            await m.do(ReplyToAsk(ask["id"], "once"))
            await m.session(ask["session_id"], outcome="finished")
            snapshot = await m.backend.snapshot()
        assert [(s["runtime"], s["problem"]) for s in snapshot["servers"]] == [("codex", "")]
        assert len(snapshot["sessions"]) == 1  # not the thread that makes up its title
        assert snapshot["unreachable"] == []
        terminal.wait_until_it_shows("all done here")
        assert DIALOG not in terminal.screen
        assert (codex.project / "approved").exists()


@pytest.mark.parametrize("bed", [Codex, CodexV1])
async def test_a_terminal_goes_on_after_its_hung_subagent_is_cancelled(tmp_path, bed):
    with bed(tmp_path) as codex:
        terminal = codex.terminal(Subagent(Hang(), title="stuck"), Say("going on without it"))
        async with monitor(codex.unstick_home, '[limits]\nstall = "2s"', discover=True) as m:
            await m.do(Cancel((await m.session(title="stuck", state="stalled"))["id"]))
        terminal.wait_until_it_shows("going on without it")
        assert terminal.script.heard("<task_error>")


@pytest.mark.parametrize("fate", ["absent", "killed", "frozen"])
async def test_codex_does_not_depend_on_unstick(tmp_path, fate):
    # Far more than the socket of a frozen client and Codex's queue for it can hold.
    flood = Stream(every=0, count=40_000, word="w ")
    with Codex(tmp_path, prepare=install) as codex:
        codex.trust_hooks()
        terminal = codex.terminal(Shell("touch a"), Shell("touch b"), Say("all done here"))
        terminal.wait_until_it_shows(DIALOG)

        async def finish_without_unstick():
            for name in "ab":
                await asyncio.to_thread(terminal.wait_until_it_shows, f"$ touch {name}")
                terminal.press("y")
                await eventually((codex.project / name).exists)
            await asyncio.to_thread(terminal.wait_until_it_shows, "all done here")
            assert not re.search("(?i)error|fail|unstick", terminal.screen)

        if fate == "absent":
            await finish_without_unstick()
            return
        gate = Hang(then=flood)
        busy = codex.start(gate)
        async with watching(codex.unstick_home, "--server", codex.url, "--no-discover") as m:
            await m.ask(command="touch a")
            await m.session(busy.id, running=True)
            m.process.send_signal(signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
            try:
                gate.release.set()
                await eventually(lambda: not codex.is_busy(busy), timeout=120)
                await finish_without_unstick()
            finally:
                if fate == "frozen":
                    m.process.send_signal(signal.SIGCONT)
            if fate == "frozen":
                await m.session(busy.id, outcome="finished")
                await m.until(lambda snapshot: not snapshot["asks"])


async def test_go_to_does_not_take_another_clients_session_for_the_terminals(tmp_path):
    with Codex(tmp_path) as codex:
        codex.terminal(Say("In the terminal."))
        hang = Hang()
        run = codex.start(hang)
        async with monitor(codex.unstick_home, discover=True) as m:
            await m.session(run.id, running=True)
            hang.release.set()
            await m.session(run.id, needs_you="your_turn")
            await m.until(lambda snapshot: any(row["terminal"] for row in snapshot["sessions"]))
            assert not (await m.backend.submit(GoTo(run.id), "window")).done
            await m.session(run.id, needs_you="your_turn", terminal=None)


async def test_unstick_is_never_the_daemons_first_client(tmp_path):
    """The first client's name goes out with every model request."""
    source = CodexSource(Paths.under(tmp_path))
    scanner = Scanner(source.manifest.process_names)
    with Codex(tmp_path, serve=False) as codex:
        daemon = codex.spawn(codex.binary, "app-server", "--listen", "unix://")
        await eventually(codex.socket.exists)
        assert await source.find(scanner.scan()) == []
        codex.attach()
        (endpoint,) = await source.find(scanner.scan())
        assert (endpoint.url, endpoint.pid) == (f"unix:{codex.socket.resolve()}", daemon.pid)
