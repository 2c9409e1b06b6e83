"""Situations that could be taken for others: schedules, hooks, teams and a full context."""

import pytest

from tests.live.bed.messages import Messages
from tests.live.bed.script import Hang, HttpError, Say, Shell, Stream, Subagent, Tool
from tests.live.conformance.stage import requested, told
from tests.runtimes.claude_code.harness import MANAGED
from tests.runtimes.claude_code.live.test_situations import commands_of, row_saying
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, ReplyToAsk, RetrySession


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def is_held_by_a_hook(row):
    return row["state"] == "stalled" and "tail -f" in row["reason"]


async def test_a_session_with_a_schedule_waits_for_it_unless_it_has_answered_a_person(stage):
    agent, m = stage.agent, await stage.watch()
    job = Tool("CronCreate", {"cron": "7 3 1 1 *", "prompt": "check the nightly build"})
    run = await stage.start(job, Say("Scheduled"))

    row = await m.session(run.id, state="waiting", running=False, needs_you=None)
    assert (row["cause"]["kind"], row["cause"]["what"]) == ("scheduled", "check the nightly build")

    await stage.call(agent.go_on, run, Say("It is four"), text="what is two and two?")
    await m.session(run.id, needs_you="your_turn", last_words="It is four")


async def test_a_hung_session_start_hook_is_named_and_cancel_ends_it(staged):
    stage = staged(settings=hook("SessionStart", "tail -f /dev/null"))
    agent, m = stage.agent, await stage.watch()
    run = await stage.call(agent.open_terminal, agent.project)
    await m.session(state="idle", title="New conversation")
    await stage.call(agent.type, run, run.script.prompt)

    row = await m.until(lambda s: next(filter(is_held_by_a_hook, s["sessions"]), None))
    assert (row["cause"]["kind"], row["cause"]["name"]) == (
        "hook",
        "SessionStart: tail -f /dev/null",
    )
    await m.do(Cancel(row["id"]))

    await m.session(row["id"], outcome="cancelled")
    assert "tail" not in commands_of(stage, run)
    await m.do(RetrySession(row["id"], "go on"))
    await told(run.script, "go on")


async def test_a_stop_hook_that_refuses_every_answer_is_a_loop(staged):
    stage = staged(settings=hook("Stop", "sleep 0.3; echo the tests fail >&2; exit 2"))
    m = await stage.watch("")
    run = await stage.start(*(Say(f"Done, take {number}") for number in range(7)), Hang())

    row = await m.session(run.id, state="looping")

    assert row["cause"]["of"] == "hook"
    assert "the tests fail" in row["reason"]


async def test_compaction_is_told_from_a_stall_under_managed_settings(staged, monkeypatch):
    stage = staged(managed=MANAGED, env={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"})
    agent, m = stage.agent, await stage.watch()
    run = await stage.start(Say())
    await m.session(run.id, outcome="finished")

    await stage.call(agent.go_on, run, slow := Hang(then=(healthy := Stream())), text="/compact")
    await requested(run.script, 2)
    await row_saying(m, run, "compacting", state="stalled")
    slow.release.set()
    await row_saying(m, run, "cannot be seen", state="working")
    healthy.release.set()
    await m.session(run.id, state="idle", outcome="finished")
    assert not run.script.heard("hook was skipped")

    def fill_the_context():
        monkeypatch.setattr(Messages, "cached_tokens", 95_000)
        return Shell("echo second")

    for mode in (None, "print"):
        monkeypatch.setattr(Messages, "cached_tokens", 0)
        run = await stage.start(Shell("echo first"), fill_the_context, Stream(), mode=mode)
        await requested(run.script, 3)
        await m.until(
            lambda s, run=run: any(r["id"] == run.id and r["quiet_s"] > 4 for r in s["sessions"])
        )
        await row_saying(m, run, "compacting its context", state="working")


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_retry_compacts_a_full_context_first(staged, managed):
    stage = staged(env={"DISABLE_AUTO_COMPACT": "1"}, managed=managed)
    agent, m = stage.agent, await stage.watch()
    run = await stage.start(Shell("echo first"), Say())
    await m.session(run.id, outcome="finished")
    full = HttpError(400, "prompt is too long: 250000 tokens > 200000 maximum")

    def summary_or_answer():
        return Say(
            "It fits"
            if run.script.heard("carry on")
            else f"<summary>So far: {run.script.prompt}</summary>"
        )

    await stage.call(agent.go_on, run, full, *[summary_or_answer] * 3)
    assert (await m.session(run.id, state="failed"))["cause"]["kind"] == "context_full"

    await m.do(RetrySession(run.id, "carry on"))

    await m.session(run.id, outcome="finished", last_words="It fits")
    assert run.script.heard("So far: ")
    assert run.script.heard("carry on")
    assert len(run.script.requests) == 5


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_a_teammate_in_its_own_pane_is_in_its_leads_tree_and_asks_once(staged, managed):
    stage = staged(
        env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"},
        arguments=["--teammate-mode", "tmux"],
        managed=managed,
    )
    agent, m = stage.agent, await stage.watch()
    calls = [Shell(f"touch {name}") for name in ("allowed", "refused", "found")]
    mate = Subagent(gate := Hang(then=calls[0]), *calls[1:], Hang(), Hang())
    mate.arguments["name"] = "scout"
    run = await stage.start(mate, Say())
    row = await m.session(parent_id=run.id, title="scout")
    gate.release.set()

    await m.do(ReplyToAsk((await m.ask(command="touch allowed", off=None))["id"], "once"))
    await m.do(ReplyToAsk((await m.ask(command="touch refused"))["id"], "reject", "not that"))
    await told(mate.script, "not that")
    await m.ask(command="touch found", session_id=row["id"], hidden=True)
    await eventually(lambda: "F2: a teammate asks" in agent.screen(run))

    def has_dialog():  # the line lapses if Unstick is held up, and F2 then does nothing
        agent.press(run, "F2")
        return agent.is_asking(run)

    await eventually(lambda: stage.call(has_dialog))
    assert "lead" in (await m.ask(command="touch found", hidden=False))["off"]["reason"]
    await m.until(lambda s: max(each["quiet_s"] for each in s["sessions"]) > 4)
    await m.until(lambda s: (len(s["asks"]), len(s["sessions"])) == (1, 2))

    await stage.call(agent.approve, run)
    await requested(mate.script, 4)
    assert {path.name for path in run.directory.iterdir()} == {"allowed", "found"}
    await m.session(row["id"], state="stalled")
    await m.do(Cancel(row["id"], "it hangs"))
    await told(run.script, "it hangs")

    await m.do(RetrySession(row["id"], "once more"))
    await requested(mate.script, 5)
    await m.do(Cancel(run.id))
    await m.session(row["id"], outcome="cancelled")
