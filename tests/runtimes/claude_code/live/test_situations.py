"""Where Claude Code waits, hangs or works on outside a plain turn of steps and calls."""

import json
import time

import psutil
import pytest

from tests.live.bed.messages import Messages
from tests.live.bed.script import (
    Hang,
    HttpError,
    RateLimit,
    Say,
    Script,
    Shell,
    Stream,
    Together,
    Tool,
)
from tests.live.conformance.stage import CONFIG, requested, told
from tests.runtimes.claude_code.harness import MANAGED, HalfWritten, UsageLimit, subscribe
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, ReloadConfig, RetrySession, StopCommand


async def row_saying(m, run, words, **wanted):
    def find(snapshot):
        rows = (row for row in snapshot["sessions"] if row["id"] == run.id)
        return next((r for r in rows if words in r["reason"] and wanted.items() <= r.items()), None)

    find.__doc__ = f"a row that says {words!r}, with {wanted}"
    return await m.until(find)


def commands_of(stage, run):
    children = psutil.Process(stage.agent.pid(run)).children(recursive=True)
    return {child.name() for child in children if child.status() != psutil.STATUS_ZOMBIE}


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_a_command_that_its_timeout_moved_stalls_and_can_be_stopped(staged, managed):
    stage = staged(managed=managed)
    run = await stage.start(Shell("echo Ready; tail -f /dev/null", timeout=3), Say("I will wait"))
    await told(run.script, "moved to the background")
    m = await stage.watch()
    row = await row_saying(m, run, "last line `Ready`", state="stalled", running=False)
    assert "tail" in commands_of(stage, run)

    await m.do(StopCommand(run.id, "it never ends", row["call"]))

    await told(run.script, "it never ends")
    await m.session(run.id, state="idle", last_words="done")
    assert "tail" not in commands_of(stage, run)


async def test_a_timeout_that_only_moves_a_command_is_no_alarm_and_resets_no_silence(stage):
    m = await stage.watch('[limits]\nstall = "10m"\n')
    run = await stage.start(Shell("sleep 1; sh -c 'kill -STOP $$'", timeout=12), Say("I will wait"))

    await m.session(run.id, state="waiting", running=False)

    rows = [row for row in m.recorder.sessions if row["id"] == run.id]
    assert {row["needs_you"] for row in rows} == {None}
    moved = max(
        row["deadline"]["at"]
        for row in rows
        if "then it moves to the background" in str(row["deadline"])
    )
    m.paths.config.write_text(CONFIG)
    assert (await m.session(run.id, state="stalled"))["cause"]["since_at"] < moved - 1


async def test_retry_stops_a_stalled_background_command_and_tells_the_model_the_truth(stage):
    m = await stage.watch()
    run = await stage.start(Shell("tail -f /dev/null", timeout=1), Say("I will wait"))
    await row_saying(m, run, "tail -f", state="stalled", running=False)

    await m.do(RetrySession(run.id))

    await told(run.script, "which has been stopped")
    await m.session(run.id, state="idle", last_words="done")
    assert "tail" not in commands_of(stage, run)
    assert len(run.script.requests) == 3
    assert run.script.heard("from `tail -f /dev/null`")

    await stage.call(stage.agent.go_on, run, *[HttpError(403, "no credit")] * 2)
    await m.session(run.id, state="failed")
    await m.do(RetrySession(run.id))

    await told(run.script, "no credit")
    assert not run.script.heard("turn was stopped")


async def test_a_suspended_agent_stays_listed_and_says_so(stage):
    m = await stage.watch()
    m.paths.config.write_text('[limits]\nstall = "10m"')  # or its silence would be named first
    await m.do(ReloadConfig())
    run = await stage.start(Stream())
    await m.session(run.id, state="working")
    process = psutil.Process(stage.agent.pid(run))

    with stage.agent.frozen():
        row = await m.session(run.id, state="stalled")
        assert row["cause"] | {"since_at": 0} == {
            "kind": "suspended",
            "pid": process.pid,
            "since_at": 0,
        }

    await m.session(run.id, state="working")


async def test_a_session_waits_for_its_background_work_and_wakes_within_one_run(stage):
    agent, m = stage.agent, await stage.watch('[limits]\nstall = "10m"\n')
    held = "until [ -e go ]; do sleep 0.2; done"
    (agent.project / "held.sh").write_text(held)
    run = await stage.start(
        Tool("Bash", {"command": "sh held.sh", "run_in_background": True}), Say()
    )
    await row_saying(m, run, "sh held.sh", state="waiting", running=False)

    run.script.moves.append(Say("It is through"))
    (agent.project / "go").touch()

    await m.session(run.id, needs_you="your_turn", last_words="It is through")
    assert len((await m.backend.report(0))["runs"]) == 1

    wake = {"delaySeconds": 3000, "reason": "the build", "prompt": "look", "noop": False}
    await stage.call(agent.go_on, run, Tool("ScheduleWakeup", wake), Say())
    await row_saying(m, run, "wake-up call: the build", state="waiting", running=False)

    await stage.call(agent.go_on, run, Tool("ScheduleWakeup", {"stop": True}), Say())
    await m.session(run.id, state="idle")


async def test_a_workflows_agents_are_shown_and_cancelled_with_their_session(staged):
    stage = staged(permissions={"allow": ["Workflow"]})
    hung = stage.agent.model.learn(Script(Hang()))
    meta = {"name": "review", "description": "Review", "phases": []}
    flow = f"export const meta = {json.dumps(meta)};\nawait agent({hung.prompt!r})"
    m = await stage.watch()
    run = await stage.start(Tool("Workflow", {"script": flow}), Say())
    await requested(hung)
    child = await m.session(parent_id=run.id, state="stalled")
    await row_saying(m, run, "workflow review", running=False)

    await m.do(Cancel(run.id))

    await m.session(child["id"], outcome="cancelled")
    await eventually(hung.hung_up.is_set)
    await m.session(run.id, state="idle")


async def test_a_goal_that_gets_one_answer_again_and_again_is_looping(stage, monkeypatch):
    agent, m = stage.agent, await stage.watch("")
    run = await stage.start(Say())
    await m.session(run.id, outcome="finished")
    monkeypatch.setattr(Messages, "side_answer", '{"ok": false, "reason": "not yet"}')
    rounds = [Hang(then=Say("I am stuck")) for _ in range(7)]
    await stage.call(agent.go_on, run, *rounds, text="/goal the tests pass")
    seen = set()
    for number, held in enumerate(rounds[:-1], 2):
        await requested(run.script, number)
        await m.until(
            lambda s: s["sessions"][0]["running"] and s["sessions"][0]["turn"] not in seen
        )
        seen.add((await m.session(run.id))["turn"])
        held.release.set()

    await requested(run.script, 8)
    await row_saying(m, run, "I am stuck", state="looping", running=True)
    await m.do(Cancel(run.id))

    await eventually(run.script.hung_up.is_set)
    await m.session(run.id, state="idle", outcome="cancelled")


async def test_a_rate_limit_pauses_the_clocks_until_the_provider_answers(stage):
    m = await stage.watch("")
    run = await stage.start(RateLimit(retry_after=8), Say("through"))

    assert (await m.saw(run.id, state="retrying"))["deadline"]["paused"]

    await m.session(run.id, outcome="finished", last_words="through")


@pytest.mark.parametrize(("goes_on", "state"), [(True, "retrying"), (False, "failed")])
async def test_a_usage_limit_tells_when_it_resets(staged, goes_on, state):
    stage = staged(
        prepare=subscribe, managed=MANAGED, settings={"autoContinueAtUsageLimit": goes_on}
    )
    m = await stage.watch()
    limit = UsageLimit(int(time.time()) + 7200)

    run = await stage.start(*[limit] * 5)

    await row_saying(m, run, "5-hour limit", state=state, resets_at=limit.resets_at)


async def test_compaction_is_named_and_a_hung_one_can_be_cancelled(stage):
    agent, m = stage.agent, await stage.watch()
    run = await stage.start(Say())
    await m.session(run.id, outcome="finished")

    await stage.call(agent.go_on, run, Hang(), text="/compact")
    await requested(run.script, 2)
    await row_saying(m, run, "compacting", state="stalled")
    await m.do(Cancel(run.id))
    await eventually(lambda: "Cancelled from Unstick" in agent.screen(run))

    await stage.call(agent.go_on, run, slow := Hang(then=(healthy := Stream())), text="/compact")
    await requested(run.script, 3)
    await row_saying(m, run, "compacting", state="stalled")
    slow.release.set()  # the summary begins, and from here on silence proves nothing
    await row_saying(m, run, "cannot be seen", state="working")
    await m.until(lambda snapshot: snapshot["sessions"][0]["quiet_s"] > 4)
    await row_saying(m, run, "compacting", state="working")
    healthy.release.set()
    await m.session(run.id, state="idle", outcome="finished")


async def test_a_call_being_written_is_named_and_its_silence_is_no_stall(stage):
    m = await stage.watch()
    run = await stage.start(Together(Shell("sleep 0.5"), HalfWritten("Write")))

    await m.until(lambda snapshot: any(row["quiet_s"] > 4 for row in snapshot["sessions"]))

    await row_saying(m, run, "a call to `Write`; its progress cannot be seen", state="working")


async def test_a_compaction_that_hangs_within_a_turn_is_cancelled_with_it(staged, monkeypatch):
    stage = staged(env={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"})

    def fill_the_context():
        monkeypatch.setattr(Messages, "cached_tokens", 95_000)
        return Shell("echo second")

    m = await stage.watch()
    run = await stage.start(Shell("echo first"), fill_the_context, Hang())
    await requested(run.script, 3)
    await row_saying(m, run, "compacting", state="stalled")

    await m.do(Cancel(run.id))

    await m.session(run.id, state="idle", outcome="cancelled")
    await eventually(run.script.hung_up.is_set)


async def test_the_persons_own_hooks_and_commands_are_named_while_they_run(staged):
    events = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
    gate = "while [ -e {} ]; do sleep 0.2; done"
    hooks = {e: [{"hooks": [{"type": "command", "command": gate.format(e)}]}] for e in events}
    stage = staged(settings={"hooks": hooks})
    agent, m = stage.agent, await stage.watch()
    run = await stage.start(Say())
    await m.session(run.id, outcome="finished")
    for name in (*events, "typed"):
        (agent.project / name).touch()

    await stage.call(agent.go_on, run, Shell("true"), Say())
    for event in events:
        await row_saying(m, run, f"its {event} hooks", running=True)
        (agent.project / event).unlink()
    await m.session(run.id, state="idle")

    await stage.call(agent.press, run, "-l", "!")
    await stage.call(agent.type, run, gate.format("typed"))
    await row_saying(m, run, "outside a turn", state="working")
    (agent.project / "typed").unlink()
    await m.session(run.id, state="idle")
