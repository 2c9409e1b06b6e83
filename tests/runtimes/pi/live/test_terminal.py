"""What is particular to pi."""

import asyncio
import json
import shutil
import subprocess

import pytest

from tests.live.bed.script import Hang, RateLimit, Say, Script, Shell
from tests.live.conformance.stage import requested, told
from tests.runtimes.pi.harness import Pi
from tests.support.monitor import Containing, monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, GoTo, RetrySession, SendMessage


@pytest.fixture
def pi(tmp_path):
    with Pi(tmp_path) as agent:
        yield agent


async def enter(pi, run, command):
    """While pi reloads it has no editor, and keys are lost."""
    await eventually(lambda: "Reloading" not in pi.screen(run))
    before = pi.screen(run).count(command)
    pi.press(run, "-l", f"{command} ")
    await eventually(lambda: pi.screen(run).count(command) > before, 60, lambda: pi.screen(run))
    pi.press(run, "Enter")


async def test_it_is_listed_until_the_extension_is_loaded_and_follows_reload_and_new(pi):
    pi.unstick("uninstall", "pi")
    run = await asyncio.to_thread(pi.start, Say(), Hang())
    async with monitor(pi.unstick_home, discover=True) as m:
        (row,) = await m.until(lambda snapshot: snapshot["unreachable"])
        assert (row["label"], row["install"]) == ("pi", "pi")

        await asyncio.to_thread(pi.unstick, "install", "pi")
        await enter(pi, run, "/reload")
        first = (await m.session(run.id, runtime="pi"))["server"]
        await m.until(lambda snapshot: not snapshot["unreachable"])
        await m.server(id=first, version="1.11.0", install=None)

        await enter(pi, run, "/reload")
        await m.until(
            lambda s: any(r["id"] == run.id and r["server"] != first for r in s["sessions"])
        )
        await m.do(SendMessage(run.id, "/go on"))
        await told(run.script, "/go on")
        await m.session(run.id, running=True)
        await m.do(GoTo(run.id))

        await enter(pi, run, "/new")
        await m.session(run.id, running=False, needs_you=None)


async def test_a_wait_for_the_provider_is_retried_and_a_dialog_is_cancelled(pi):
    run = await asyncio.to_thread(pi.start, RateLimit(), Shell("touch never"))
    async with monitor(pi.unstick_home) as m:
        assert "429" in (await m.session(run.id, state="retrying"))["reason"]
        await m.do(RetrySession(run.id, "try now"))
        assert "May it run?" in str(await m.ask(session_id=run.id))

        await m.do(Cancel(run.id))

        await m.session(run.id, state="idle", outcome="cancelled")
    assert not (run.directory / "never").exists()


async def test_a_compaction_that_hangs_is_cancelled_and_one_that_ends_is_charged(pi):
    settings = pi.folder / "settings.json"
    keep_little = {"compaction": {"keepRecentTokens": 10}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | keep_little))
    summary = Hang(then=Say("The summary."))
    run = await asyncio.to_thread(pi.start, Shell("seq 300"), Say("Did it. " * 20), Hang(), summary)
    async with monitor(pi.unstick_home) as m:
        await m.session(run.id, outcome="finished")
        await enter(pi, run, "/compact")
        await requested(run.script, 3)
        await m.session(run.id, running=True, reason=Containing("compacting"))
        await m.do(Cancel(run.id))
        await m.session(run.id, outcome="cancelled")

        await enter(pi, run, "/compact")
        await m.session(run.id, running=True)
        summary.release.set()
        await m.session(run.id, outcome="finished", tokens=3300)


async def test_print_mode_ends_by_itself_with_unstick_there_or_deleted(pi):
    def play():
        script = pi.model.learn(Script(Shell("sleep 1"), Say("All done.")))
        process = pi.spawn(pi.binary, "-p", script.prompt, stdout=subprocess.PIPE, text=True)
        return process.communicate(timeout=120)[0].strip(), process.returncode

    async with monitor(pi.unstick_home) as m:
        assert await asyncio.to_thread(play) == ("All done.", 0)
        row = await m.saw(outcome="finished", tokens=2200)
        assert row["title"].startswith("Play script")
    shutil.rmtree(pi.unstick_home)

    assert await asyncio.to_thread(play) == ("All done.", 0)
    assert pi.log.read_text() == ""


async def test_a_killed_pi_has_failed(pi):
    run = await asyncio.to_thread(pi.start, Hang())
    async with monitor(pi.unstick_home) as m:
        await m.session(run.id, running=True)

        pi.kill()

        assert "crashed or was killed" in (await m.session(run.id, state="failed"))["reason"]
