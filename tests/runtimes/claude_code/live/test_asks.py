"""Asks in `claude -p`, in background subagents, and what *always* reaches."""

import json
import time

import psutil
import pytest

from tests.live.bed.script import Hang, Question, Read, Say, Shell, Subagent, Tool, Write
from tests.live.conformance.stage import requested, told
from tests.runtimes.claude_code.harness import DIALOG, MANAGED
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import AnswerAsk, ReplyToAsk


async def test_an_ask_in_print_mode_is_held_on_request(staged):
    stage = staged(env={"UNSTICK_HAND_BACK_SECONDS": "600"})
    m = await stage.watch()
    run = await stage.start(Shell("touch printed && echo ok"), Say("all done"), mode="print")

    ask = await m.ask(session_id=run.id)
    assert (ask["permission"], ask["patterns"]) == ("bash", ["touch printed", "echo ok"])
    assert "retry" in (await m.session(run.id))["off"]
    await m.do(ReplyToAsk(ask["id"], "once"))

    process = stage.agent.printing[run.id]
    await eventually(lambda: process.poll() is not None)
    assert process.returncode == 0
    assert (run.directory / "printed").exists()
    assert "all done" in stage.agent.log.read_text()
    await m.until(lambda snapshot: not snapshot["servers"])


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_print_mode_waits_for_nobody_and_its_refusal_is_recorded(staged, managed):
    stage = staged(managed=managed, arguments=["--output-format", "json"])
    rule = '{ permission = "bash", pattern = "touch kept", action = "allow" }'
    m = await stage.watch(f"[asks]\nrules = [{rule}]\n")
    run = await stage.start(Shell("touch kept"), Shell("rm kept"), Say(), mode="print")

    await eventually(lambda: stage.agent.printing[run.id].poll() == 0)

    assert (run.directory / "kept").exists()
    assert run.script.heard("you haven't granted it yet")
    result = json.loads(stage.agent.log.read_text().splitlines()[-1])
    assert [each["tool_input"]["command"] for each in result["permission_denials"]] == ["rm kept"]
    await m.entry(reply="reject", actor="agent", command="rm kept", outcome="done")


async def test_rules_meet_each_command_of_a_line(stage):
    rules = """
        [asks]
        policy = "deny"
        [[asks.rules]]
        permission = "bash"
        pattern = "touch *"
        action = "allow"
    """
    async with monitor(stage.agent.unstick_home, rules, **stage.agent.monitor_options()) as m:
        moves = Shell("touch kept"), Shell("touch x $(rm kept)"), Hang()
        run = await stage.start(*moves, mode="print")
        await requested(run.script, 3)
        await m.entry(action="reply", reply="reject", outcome="done")

    assert [path.name for path in run.directory.iterdir()] == ["kept"]


async def test_an_ask_is_answered_after_a_long_wait_with_no_unstick(stage):
    run = await stage.start_asking(Shell("touch late"))
    asked = time.time()
    await eventually(lambda: time.time() - asked > 15)  # past a hook's budget and one `sleep`
    m = await stage.watch()

    await m.do(ReplyToAsk((await m.ask(session_id=run.id))["id"], "once"))

    await m.session(run.id, outcome="finished")
    assert (run.directory / "late").exists()
    assert not stage.agent.is_asking(run)
    await eventually(lambda: not psutil.Process(stage.agent.pid(run)).children())


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_a_subagents_ask_is_named_in_the_terminal_until_it_is_answered_or_taken(
    staged, managed
):
    stage = staged(managed=managed)
    agent, m = stage.agent, await stage.watch()
    line = "A subagent asks for a permission. Press F2 to answer here, or answer in Unstick."
    run = await stage.start(
        Subagent(Shell("touch here"), then := Hang(then=Shell("touch back")), Hang())
    )
    ask = await m.ask(command="touch here", hidden=True, hand_back_at=None)
    await eventually(lambda: line in agent.screen(run))
    await m.do(ReplyToAsk(ask["id"], "once"))
    await eventually(lambda: "Unstick" not in agent.screen(run))
    then.release.set()
    ask = await m.ask(command="touch back")
    await eventually(lambda: line in agent.screen(run))

    await stage.call(agent.press, run, "F2")

    await eventually(lambda: agent.is_asking(run) and line not in agent.screen(run))
    assert "terminal" in (await m.ask(hidden=False))["off"]["reason"]
    assert (await m.session(ask["session_id"], state="asking"))["deadline"]["paused"]
    await stage.call(stage.agent.approve, run)
    await eventually((run.directory / "back").exists)
    await m.until(lambda snapshot: not snapshot["asks"])


async def test_a_subagents_ask_goes_back_by_itself_at_the_stated_time(staged):
    stage = staged(env={"UNSTICK_HAND_BACK_SECONDS": "3"})
    m = await stage.watch()
    run = await stage.start(Subagent(Shell("touch back")))

    await m.ask(command="touch back", hidden=False)

    await eventually(lambda: stage.agent.is_asking(run))


async def test_always_saves_the_rule_that_it_showed(staged):
    stage = staged(permissions={})
    run = await stage.start_asking(
        Shell("npm --prefix . run lint"), Shell("npm --prefix . run lint")
    )
    m = await stage.watch()
    ask = await m.ask(session_id=run.id)
    assert ask["always_scope"] == "in this project, from now on"

    await m.do(ReplyToAsk(ask["id"], "always"))

    await m.session(run.id, outcome="finished")
    saved = json.loads((run.directory / ".claude" / "settings.local.json").read_text())
    assert saved["permissions"]["allow"] == ask["always"]


async def test_an_edit_shows_its_diff_and_always_covers_the_next(stage):
    path, other = stage.agent.project / "cart.py", stage.agent.project / "other.py"
    path.write_text("total = 1\n")
    edit = Tool("Edit", {"file_path": str(path), "old_string": "= 1", "new_string": "= 2"})
    run = await stage.start_asking(Read(str(path)), edit, Write(str(other), "new\n"))
    m = await stage.watch()
    ask = await m.ask(session_id=run.id)
    assert (ask["permission"], ask["patterns"]) == ("edit", ["cart.py"])
    assert ask["diff"].endswith("-total = 1\n+total = 2")
    assert "every file edit" in ask["always"][0]

    await m.do(ReplyToAsk(ask["id"], "always"))

    await m.session(run.id, outcome="finished")
    assert (path.read_text(), other.read_text()) == ("total = 2\n", "new\n")


async def test_an_ask_approved_in_the_terminal_leaves_while_its_command_runs(stage):
    choices = Question("Which?", ("red", "green", "blue"), multiple=True)
    run = await stage.start_asking(choices, Shell("touch slow; sleep 200"))
    m = await stage.watch()
    await m.do(AnswerAsk((await m.ask(kind="question"))["id"], (("red", "blue"),)))
    await told(run.script, "red, blue")
    await m.ask(command="touch slow; sleep 200")
    await eventually(lambda: DIALOG in stage.agent.screen(run))

    await stage.call(stage.agent.approve, run)

    await m.until(lambda snapshot: not snapshot["asks"])
    assert len(run.script.requests) == 2
