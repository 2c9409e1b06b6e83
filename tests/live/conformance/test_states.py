"""Each kind of trouble gets its own state, whether Unstick saw it begin or came later."""

import time

import pytest

from tests.live.bed.agent import Can
from tests.live.bed.script import Empty, Hang, HttpError, RateLimit, Say, Shell, Stream
from tests.live.conformance.stage import requested, told
from tests.support.monitor import Containing
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, Extend, ReplyToAsk, RetrySession, StopCommand
from unstick._core.model.abilities import Ability

needs = pytest.mark.needs


@pytest.fixture(params=["late", "live"])
async def either_way(request, stage):
    if request.param == "live":
        await stage.watch()
    return stage


@needs(Can.RATE_LIMIT)
@pytest.mark.parametrize(
    "either_way", [pytest.param("late", marks=needs(Can.LATE_RETRY)), "live"], indirect=True
)
async def test_a_429_is_retrying(either_way):
    run = await either_way.start(RateLimit(retry_after=45))
    m = await either_way.watch()

    row = await m.session(run.id, state="retrying")
    if Can.RETRY_COUNTDOWN in either_way.agent.can:
        assert 0 < row["retry_at"] - time.time() <= 46
        assert "attempt 2 in" in row["reason"]


async def test_a_repeated_call_is_looping(either_way):
    run = await either_way.start(*[Shell("echo again")] * 6, Stream())
    await requested(run.script, 7)
    m = await either_way.watch()

    await m.session(run.id, state="looping", reason=Containing("echo again"))


@needs(Can.EMPTY_ANSWER)
async def test_an_empty_completion_is_failed(either_way):
    run = await either_way.start(Empty())
    m = await either_way.watch()

    assert (await m.session(run.id, state="failed"))["reason"] == "ended without an answer"


async def test_a_providers_error_is_failed_with_its_text(either_way):
    run = await either_way.start(HttpError(400, "the prompt is too odd"))
    m = await either_way.watch()

    assert "the prompt is too odd" in (await m.session(run.id, state="failed"))["reason"]


@needs(Can.COST)
async def test_a_finished_turn_is_idle_with_its_cost(either_way):
    run = await either_way.start(Shell("echo once"), Say())
    m = await either_way.watch()

    await m.session(run.id, state="idle", outcome="finished", tokens=2200)
    await m.until(lambda s: any(r["id"] == run.id and r["cost"] for r in s["sessions"]))


@needs(Can.SHELL_TIMER, Ability.REPLY)
async def test_a_shell_timer_counts_from_the_real_start_of_the_command(stage):
    run = await stage.start_asking(Shell("touch timed; sleep 80", timeout=90))
    m = await stage.watch()
    ask = await m.ask(session_id=run.id)
    await m.until(lambda snapshot: time.time() - ask["asked_at"] > 3)

    allowed = time.time()
    await m.do(ReplyToAsk(ask["id"], "once"))

    def timer(snapshot):
        deadline = next(r for r in snapshot["sessions"] if r["id"] == run.id)["deadline"]
        return deadline and deadline["limit"] == "call" and not deadline["estimated"] and deadline

    deadline = await m.until(timer)
    assert allowed + 90 <= deadline["at"] <= time.time() + 90
    result = await m.backend.submit(Extend(run.id, 60), "window")
    if stage.agent.offers(Ability.EXTEND_COMMAND):
        assert result.done, result.message
    else:
        assert deadline["owner"] == "runtime"
        assert not result.done
        assert "plugin" in result.message
        assert timer(await m.backend.snapshot())["at"] == deadline["at"]


@needs(Can.SHELL_TIMER, Can.LATE_ATTACH)
async def test_a_shell_timer_whose_start_was_not_seen_is_right_or_marked(stage):
    began, mark = time.time(), stage.agent.project / "began"
    run = await stage.start(Shell("date > began; sleep 80", timeout=90))
    await eventually(mark.exists)
    await stage.call(stage.agent.is_asking, run)  # a server that answers has noted the start
    spawned = time.time()
    m = await stage.watch()

    def timer(snapshot):
        rows = (row for row in snapshot["sessions"] if row["id"] == run.id and row["deadline"])
        return next((r["deadline"] for r in rows if r["deadline"]["limit"] == "call"), None)

    assert began + 90 <= (await m.until(timer))["at"] <= spawned + 90


@needs(Ability.STOP_COMMAND)
async def test_one_command_is_stopped_with_its_output_and_the_turn_goes_on(stage):
    run = await stage.start(Shell("echo 60''42; date > stop-me; sleep 80; date > after"))
    await eventually((run.directory / "stop-me").exists)
    m = await stage.watch()
    await m.until(
        lambda s: any(r["id"] == run.id and "stop_command" not in r["off"] for r in s["sessions"])
    )

    await m.do(StopCommand(run.id, "it is the wrong target"))

    await told(run.script, "it is the wrong target")
    await told(run.script, "6042")
    await m.session(run.id, outcome="finished")
    assert not (run.directory / "after").exists()


@needs(Ability.CANCEL_TURN, Ability.SEE_PROGRESS)
async def test_cancel_ends_a_hung_turn(stage):
    run = await stage.start(Hang(after="Let me see."))
    m = await stage.watch()
    await m.session(run.id, state="stalled")

    await m.do(Cancel(run.id))

    await m.session(run.id, state="idle", outcome="cancelled")
    await eventually(run.script.hung_up.is_set)


@needs(Can.PLAN_MODE, Ability.RETRY, Ability.CANCEL_TURN)
async def test_retry_leaves_a_plan_session_a_plan_session(stage):
    run = await stage.start(Hang(), Say(), mode="plan")
    m = await stage.watch()
    await m.session(run.id, state="stalled")

    await m.do(RetrySession(run.id, "try once more"))

    await told(run.script, "try once more")
    await m.session(run.id, outcome="finished")
    assert await stage.call(stage.agent.mode_of, run) == "plan"
