"""What is particular to Copilot: its log alone, and its consent to the extension."""

import asyncio
import shutil
import subprocess

import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Stream, Tool
from tests.live.conformance.stage import requested, told
from tests.runtimes.copilot.harness import Copilot, PlainCopilot
from tests.support.monitor import Containing, monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, GoTo, ReloadConfig, ReplyToAsk, SendMessage


@pytest.fixture
def plain(tmp_path):
    with PlainCopilot(tmp_path) as agent:
        yield agent


@pytest.fixture
def copilot(tmp_path):
    with Copilot(tmp_path) as agent:
        yield agent


async def test_with_no_set_up_an_ask_a_blocked_command_and_the_end_are_seen(plain):
    sleep = "until [ -e go ]; do sleep 0.2; done"
    moves = Shell("touch asked"), Shell(sleep), Say("Redis or Postgres?")
    run = await asyncio.to_thread(plain.start, *moves, title="it's: tax")
    async with monitor(plain.unstick_home, discover=True) as m:
        ask = await m.ask(session_id=run.id, command="touch asked")
        refused = await m.backend.submit(ReplyToAsk(ask["id"], "once"), "window")
        assert (refused.done, "unstick install copilot" in refused.message) == (False, True)
        await m.server(runtime="copilot", version="1.0.102", install="copilot")
        await m.do(GoTo(run.id))

        await asyncio.to_thread(plain.approve, run)
        await m.until(
            lambda s: any(r["cause"] and r["cause"]["kind"] == "polling" for r in s["sessions"])
        )
        (run.directory / "go").touch()

        row = await m.session(run.id, needs_you="your_turn", tokens=3300)
        assert (row["last_words"], row["title"]) == ("Redis or Postgres?", "it's: tax")
        plain.kill()
        await m.until(lambda s: all(each["health"] != "connected" for each in s["servers"]))
        messages = (await m.backend.conversation(run.id))["messages"]
        assert [(each["text"], each.get("status")) for each in messages] == [
            (run.script.prompt, None),
            ("touch asked", "done"),
            (sleep, "done"),
            ("Redis or Postgres?", None),
        ]


async def test_with_no_set_up_a_slow_answer_is_no_stall_and_a_kill_is_a_crash(plain):
    run = await asyncio.to_thread(plain.start, Stream())
    config = "enforce = true\n[limits]\nstall = 1\ngrace = 1\n"
    async with monitor(plain.unstick_home, config, discover=True) as m:
        await m.until(lambda s: any(row["quiet_s"] > 3 for row in s["sessions"]))
        row = await m.session(run.id)
        assert (row["state"], row["needs_you"]) == ("working", None)

        m.paths.config.write_text(f"{config}step = 1\n")
        await m.do(ReloadConfig())
        row = await m.session(run.id, state="stalled")
        assert row["needs_you"] and row["reason"].endswith("its progress cannot be seen")
        assert not run.script.hung_up.is_set()

        plain.kill()
        assert "crashed or was killed" in (await m.session(run.id, state="failed"))["reason"]


async def test_with_streaming_off_a_long_silence_is_shown_and_never_cancelled(copilot):
    copilot.flags = ("--stream", "off")
    config = "enforce = true\n[limits]\nstep = 1\nstall = 1\ngrace = 1\n"
    run = await asyncio.to_thread(copilot.start, Hang())
    async with monitor(copilot.unstick_home, config, discover=True) as m:
        await m.until(lambda s: any("reply" in each["abilities"] for each in s["servers"]))
        await m.until(lambda s: any(row["quiet_s"] > 8 for row in s["sessions"]))
        row = await m.session(run.id, state="stalled")
        assert row["reason"].endswith("its progress cannot be seen")
        assert not run.script.hung_up.is_set()


async def test_its_consent_is_the_persons_and_a_no_leaves_out_only_permissions(copilot):
    copilot.consents = False
    async with monitor(copilot.unstick_home, '[asks]\npolicy = "deny"', discover=True) as m:
        starting = asyncio.ensure_future(asyncio.to_thread(copilot.start, Say(), Shell("touch no")))
        ask = await m.ask(title="The extension user:unstick wants a permission")
        assert not (await m.backend.submit(ReplyToAsk(ask["id"], "once"), "window")).done
        await asyncio.to_thread(copilot.refuse, ask["session_id"])
        run = await starting

        await m.session(run.id, needs_you="your_turn")
        await m.until(lambda s: "retry" in s["servers"][0]["abilities"])
        await m.do(SendMessage(run.id, "/go on"))
        await told(run.script, "/go on")
        ask = await m.ask(command="touch no")
        refused = await m.backend.submit(ReplyToAsk(ask["id"], "once"), "window")
        assert (refused.done, "say Yes when it asks" in refused.message) == (False, True)


async def test_always_and_a_command_that_runs_on(copilot):
    wait = {
        "command": "until [ -e go ]; do sleep 0.2; done",
        "description": "Wait",
        "mode": "async",
    }
    moves = (
        Shell("touch one"),
        Shell("touch two"),
        Tool("bash", wait),
        Say("It runs."),
        Say("Over."),
    )
    run = await asyncio.to_thread(copilot.start, *moves)
    async with monitor(copilot.unstick_home, discover=True) as m:
        ask = await m.ask(command="touch one", always=["touch *"])
        await eventually(lambda: copilot.is_asking(run))  # its own dialog is not hidden
        await m.do(ReplyToAsk(ask["id"], "always"))

        row = await m.session(run.id, state="waiting", running=False)
        assert "until [ -e go ]" in row["reason"]
        assert (run.directory / "two").exists()
        (run.directory / "go").touch()
        await m.session(run.id, state="idle", last_words="Over.")


@pytest.mark.parametrize("hangs", [True, False])
async def test_a_compaction_is_cancelled_if_it_hangs_and_charged_if_it_ends(copilot, hangs):
    run = await asyncio.to_thread(copilot.start, Say(), summary := Hang(then=Say("The summary.")))
    async with monitor(copilot.unstick_home, discover=True) as m:
        await m.until(lambda s: any("reply" in each["abilities"] for each in s["servers"]))
        await m.session(run.id, outcome="finished")
        copilot.tmux.press(run.id, "-l", "/compact ")
        await eventually(lambda: "❯ /compact" in copilot.screen(run))
        copilot.tmux.press(run.id, "Enter")
        await requested(run.script, 2)
        await m.session(run.id, running=True, reason=Containing("compacting"))

        if hangs:
            await m.do(Cancel(run.id))
            await m.session(run.id, outcome="cancelled")
            await eventually(lambda: "Compaction Cancelled" in copilot.screen(run))
        else:
            summary.release.set()
            await m.session(run.id, outcome="finished", tokens=2200)


async def test_a_plan_is_sent_back_and_then_approved(copilot):
    copilot.flags = ("--plan",)
    plans = (Tool("exit_plan_mode", {"summary": name}) for name in ("Rewrite", "Patch"))
    run = await asyncio.to_thread(copilot.start, *plans, Hang())
    async with monitor(copilot.unstick_home, discover=True) as m:
        await m.do(ReplyToAsk((await m.ask(plan="Rewrite"))["id"], "reject", "too much"))
        await told(run.script, "too much")
        await m.do(ReplyToAsk((await m.ask(plan="Patch"))["id"], "once"))
        await requested(run.script, 3)
        await told(run.script, "You are now in interactive mode")


async def test_a_script_runs_as_before_with_unstick_deleted(copilot):
    shutil.rmtree(copilot.unstick_home)
    script = copilot.model.learn(Script(Shell("echo one"), Say("All done.")))
    process = copilot.spawn(copilot.binary, "-sp", script.prompt, stdout=subprocess.PIPE, text=True)

    assert (await asyncio.to_thread(process.communicate, timeout=120))[0].strip() == "All done."
    assert (process.returncode, copilot.log.read_text()) == (0, "")
