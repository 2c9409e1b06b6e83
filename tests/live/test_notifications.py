"""Real OpenCode, the real `unstick watch`, and dunst."""

import asyncio
import html
import re
from contextlib import suppress

import psutil
import pytest

from tests.live.bed.script import Hang, Shell, Subagent
from tests.live.conformance.stage import requested
from tests.support.dunst import Dunst
from tests.support.monitor import watching
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk, Show

COMMAND = "touch ran; cat <in.txt >out.txt # <b>x</b> &amp;"


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    with Dunst(tmp_path_factory.mktemp("dunst")) as dunst:
        yield dunst


def watch(home, agent, desktop, config=""):
    flags = ("--no-discover", "--server", agent.url)
    return watching(home, *flags, config=config, env=desktop.env)


def drawn(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@pytest.mark.parametrize("markup", ["full", "no"])
async def test_allow_runs_the_command_that_was_shown(opencode1, desktop, tmp_path, markup):
    desktop.start(markup)
    (tmp_path / "in.txt").write_text("carried over")
    async with watch(tmp_path / "unstick", opencode1, desktop) as m:
        await asyncio.to_thread(opencode1.start, Shell(COMMAND), directory=tmp_path)
        await eventually(desktop.displayed)
        assert not (tmp_path / "ran").exists()
        desktop.press("Allow once")
        await m.entry(action="reply", reply="once", actor="notification", outcome="done")
        out = tmp_path / "out.txt"
        await eventually(lambda: out.exists() and out.read_text() == "carried over")
        (shown,) = await eventually(desktop.closed)
        assert COMMAND in drawn(shown).splitlines()


async def test_a_rule_is_silent_and_an_ask_answered_elsewhere_is_withdrawn(
    opencode1, desktop, tmp_path
):
    desktop.start()
    rule = "[[asks.rules]]\npermission = 'bash'\npattern = 'touch ruled'\naction = 'allow'"
    async with watch(tmp_path, opencode1, desktop, rule) as m:
        run = await asyncio.to_thread(opencode1.start, Shell("touch ruled"), Shell("touch mine"))
        await m.ask(command="touch mine")
        await eventually(desktop.displayed)
        await asyncio.to_thread(opencode1.approve, run)
        await eventually(lambda: not desktop.displayed())
        (shown,) = desktop.closed()
        assert "touch mine" in shown and (run.directory / "ruled").exists()


async def test_a_token_reaches_neither_the_desktop_nor_watch_and_cannot_be_allowed_there(
    opencode1, desktop, tmp_path
):
    desktop.start()
    command = "touch sent; echo 'Authorization: Bearer s3cr3t0123456789'"
    async with watch(tmp_path, opencode1, desktop) as m:
        await asyncio.to_thread(opencode1.start, Shell(command))
        await m.ask(command=command)
        await eventually(desktop.displayed)
        desktop.press("Reject")
        await eventually(lambda: "by notification" in m.output)
        (shown,) = await eventually(desktop.closed)
        for text in (drawn(shown), m.output):
            assert ("Bearer [masked]" in text, "s3cr3t" in text) == (True, False)
        assert "Allow once" not in m.output


async def test_cancel_ends_a_stalled_subagent(opencode1, desktop, tmp_path):
    desktop.start()
    async with watch(tmp_path, opencode1, desktop) as m:
        child = Subagent(Hang())
        run = await asyncio.to_thread(opencode1.start, child)
        await requested(child.script)
        await m.configure("[limits]\nstall = '3s'")
        await m.session(parent_id=run.id, state="stalled")
        await eventually(lambda: desktop.displayed() == 1)
        desktop.press("Cancel")
        await m.entry(action="cancel", actor="notification", outcome="done")
        await eventually(lambda: run.script.heard("<task_error>"))


async def test_show_opens_a_window_when_there_is_none(opencode1, desktop, tmp_path):
    desktop.start()
    async with watch(tmp_path, opencode1, desktop) as m:
        await asyncio.to_thread(opencode1.start, Shell("touch shown"))
        await eventually(desktop.displayed)
        assert not (await m.backend.submit(Show(), "window")).done
        desktop.press("Show")

        async def answers():
            return (await m.backend.submit(Show(), "window")).done

        try:
            await eventually(answers)
        finally:
            for child in psutil.Process(m.process.pid).children():  # the window, and perhaps git
                with suppress(psutil.Error):
                    child.kill()


async def test_with_no_daemon_it_says_so_and_carries_on(opencode1, desktop, tmp_path):
    desktop.stop()
    async with watch(tmp_path, opencode1, desktop) as m:
        await eventually(lambda: "no notification service" in m.output)
        run = await asyncio.to_thread(opencode1.start, Shell("touch anyway"))
        await m.do(ReplyToAsk((await m.ask())["id"], "once"))
        await eventually((run.directory / "anyway").exists)
        assert m.output.count("no notification service") == 1 and "Traceback" not in m.output
