"""What an agent can be doing besides steps and calls, as the stream and a late poll tell it."""

import os
import sys
import time
from asyncio import to_thread
from pathlib import Path

import pytest

from tests.live.bed.script import (
    Hang,
    RateLimit,
    Say,
    Shell,
    Stream,
    Subagent,
    Tool,
)
from tests.live.conformance.stage import requested, told
from tests.runtimes.opencode.harness import SUBSCRIBED, Arguments, CutOff, OpenCode1, OpenCode2
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import AnswerAsk, Cancel, ReplyToAsk, SendMessage, StopCommand

CONFIG = '[limits]\nstall = "3s"\n'
EXPERIMENTS = {
    f"OPENCODE_EXPERIMENTAL_{name}": "1" for name in ("PLAN_MODE", "BACKGROUND_SUBAGENTS")
}
MCP_SERVER = [sys.executable, str(Path(__file__).with_name("eliciting_server.py"))]


@pytest.fixture(scope="module")
def shared_opencode1(tmp_path_factory):
    with OpenCode1(tmp_path_factory.mktemp("oc1"), env=EXPERIMENTS) as agent:
        yield agent


@pytest.fixture(scope="module")
def shared_opencode2(tmp_path_factory):
    servers = {"dep": {"type": "local", "command": MCP_SERVER, "codemode": False}}
    with OpenCode2(tmp_path_factory.mktemp("oc2"), config={"mcp": {"servers": servers}}) as agent:
        yield agent


class Watchers:
    """A supervisor that was there from the start, and others that attach late."""

    def __init__(self, agent, home, early):
        self.agent, self.early, self._home = agent, early, home

    def late(self, config=CONFIG):
        return monitor(self._home / f"late-{time.monotonic_ns()}", config, [self.agent.url])

    async def start(self, *moves, **options):
        return await to_thread(self.agent.start, *moves, **options)

    async def agree(self, session, words="", **wanted):
        """Wait until both show the session so, with `words` in its reason. Returns both rows."""

        def shown(snapshot):
            rows = (row for row in snapshot["sessions"] if row["id"] == session)
            return next(
                (r for r in rows if wanted.items() <= r.items() and words in r["reason"]), None
            )

        shown.__doc__ = f"{session} with {wanted} and {words!r}"
        live = await self.early.until(shown)
        async with self.late() as late:
            return live, await late.until(shown)


@pytest.fixture
async def w(opencode, tmp_path):
    async with monitor(tmp_path / "early", CONFIG, [opencode.url]) as early:
        await early.server(health="connected")
        yield Watchers(opencode, tmp_path, early)
        await early.server(skipped_events=0, timeout=0)


only_1 = pytest.mark.parametrize("opencode", ["opencode1"], indirect=True)
only_2 = pytest.mark.parametrize("opencode", ["opencode2"], indirect=True)


async def test_a_turn_ends_with_its_last_words_and_its_true_outcome(w):
    asked = await w.start(Shell("sleep 30", timeout=0.2), Say("Redis or Postgres?"))
    cut = await w.start(Say(CutOff("The first half")))

    live, late = await w.agree(asked.id, state="idle", last_words="Redis or Postgres?")
    assert (live["needs_you"], late["needs_you"]) == ("your_turn", None)
    assert live["marks"] == late["marks"] == ["question", "timed_out"]
    if isinstance(w.agent, OpenCode1):
        await w.agree(cut.id, "output limit", state="failed")
    else:  # it has the model go on
        await w.agree(cut.id, state="idle", last_words="done")


async def test_a_message_reaches_a_running_turn_whose_cost_is_known_meanwhile(w):
    run = await w.start(Shell("true"), hold := Hang(then=Say("first")), Say("second"), mode="plan")
    await w.agree(run.id, running=True, tokens=1100, cost=pytest.approx(0.0045))

    await w.early.do(SendMessage(run.id, "use `$HOME` & <b>"))
    await w.agree(run.id, state="stalled")  # a prompt that waits its turn hides no hang
    hold.release.set()

    await told(run.script, "use `$HOME` & <b>")
    await w.agree(run.id, state="idle", outcome="finished", last_words="second")
    assert w.agent.mode_of(run) == "plan"


async def test_a_call_that_is_being_written_is_named_and_is_no_stall(w):
    run = await w.start(Stream(word=Arguments(" ")))
    beside = await w.start(Hang())
    await w.early.session(beside.id, state="stalled")

    for row in await w.agree(run.id, "cannot be seen", state="working"):
        assert "writing a call to `write`" in row["reason"]


async def test_a_late_attach_counts_only_the_silence_that_it_can_prove(w):
    writing = await w.start(Stream(every=0.5))
    mute = await w.start(Hang())
    await w.early.until(
        lambda s: any(r["id"] == mute.id and r["quiet_s"] > 6 for r in s["sessions"])
    )

    async with w.late('[limits]\nstall = "6s"\n') as late:
        # The stream may tell of the one that writes before the server has been read.
        first = await late.until(
            lambda s: (
                any(server["health"] == "connected" for server in s["servers"])
                and {row["id"]: row["state"] for row in s["sessions"]}
            )
        )

    assert (first[writing.id], first[mute.id]) == ("working", "stalled")


async def test_a_compaction_that_hangs_is_named_and_can_be_cancelled(w):
    run = await w.start(Say("all set"), Hang())
    await w.early.session(run.id, outcome="finished")

    w.agent.compact(run)

    await requested(run.script, 2)
    await w.agree(run.id, "compacting", state="stalled")
    await w.early.do(Cancel(run.id))
    await eventually(run.script.hung_up.is_set)
    await w.agree(run.id, outcome="cancelled")


async def test_a_persons_own_command_is_shown_with_no_timeout_and_is_no_failure(w, tmp_path):
    run = await w.start()
    await w.early.session(run.id, outcome="finished")
    os.mkfifo(tmp_path / "go")

    w.agent.own_command(run, f"cat {tmp_path}/go")

    for row in await w.agree(run.id, "`cat ", state="stalled"):
        assert (row["deadline"] or {}).get("owner") != "runtime"
    (tmp_path / "go").write_text("")
    await w.agree(run.id, state="idle", outcome="finished")


async def test_a_background_subagents_result_goes_on_with_the_same_run(w):
    run = await w.start(Subagent(hold := Hang(), background=True), Say("started"), Say("got it"))
    await w.agree(run.id, running=False, last_words="started", needs_you=None)

    hold.release.set()

    await w.agree(run.id, state="idle", last_words="got it")
    report = await w.early.backend.report(0)
    assert [each["last_words"] for each in report["runs"] if each["session_id"] == run.id] == [
        "got it"
    ]


async def test_a_usage_limit_says_when_it_lifts(w):
    """OpenCode 1 waits it out, and OpenCode 2 ends the turn."""
    state, key = (
        ("retrying", "retry_at") if isinstance(w.agent, OpenCode1) else ("failed", "resets_at")
    )

    run = await w.start(SUBSCRIBED, RateLimit(7200))

    for row in await w.agree(run.id, "sage limit reached", state=state):
        assert row[key] == pytest.approx(time.time() + 7200, abs=200)


@only_2
async def test_a_background_command_outlasts_its_turn_and_can_be_stopped(w):
    command = {"command": "echo begun; tail -f /dev/null", "background": True}
    run = await w.start(Tool("shell", command), Say("started"), Say("it was stopped"))

    await w.agree(run.id, "tail -f", state="waiting", running=False)
    async with w.late() as late:
        await late.session(run.id, command=command["command"])
        await late.do(StopCommand(run.id, "not needed"))

    await told(run.script, "not needed")
    await w.agree(run.id, state="idle", last_words="it was stopped")


@only_2
async def test_an_mcp_servers_form_is_an_ask_of_the_session_that_called_it(w):
    async def is_offered():  # OpenCode 2 does not hold a request back for its MCP servers
        return "dep_deploy" in str((await w.start()).script.requests[0]["tools"])

    await eventually(is_offered)
    beside = await w.start(Shell("sleep 600"))
    run = await w.start(Tool("dep_deploy"), Tool("dep_deploy", {"page": True}))

    ask = await w.early.ask(session_id=run.id)
    assert (ask["title"], ask["detail"]) == ("dep is requesting input", "Who is deploying?")
    async with w.late() as late:
        await late.ask(id=ask["id"], session_id=run.id, off=None)
        await late.do(AnswerAsk(ask["id"], (("Ada",),)))
    await told(run.script, "Ada")

    page = await w.early.ask(session_id=run.id, subject="dialog")
    assert "https://example.com/in" in page["detail"]
    assert "terminal" in page["off"]["reason"]
    await w.agree(run.id, state="asking")
    assert (await w.early.session(beside.id))["state"] != "asking"


@only_1
async def test_a_plan_is_shown_and_only_an_approval_starts_the_work(w):
    run = await w.start(hold := Hang(then=Tool("plan_exit")), Tool("plan_exit"), mode="plan")
    info = w.agent.api("GET", f"/session/{run.id}")
    plan = w.agent.home / f".local/share/opencode/plans/{info['time']['created']}-{info['slug']}.md"
    plan.parent.mkdir(exist_ok=True)
    plan.write_text("1. Add a cache")
    hold.release.set()

    first = await w.early.ask(session_id=run.id, subject="plan", plan="1. Add a cache")
    await w.early.do(ReplyToAsk(first["id"], "reject", "use Redis"))
    await told(run.script, "use Redis")
    assert not run.script.heard("has been approved")
    assert w.agent.mode_of(run) == "plan"

    async with w.late() as late:
        second = await late.ask(session_id=run.id, plan="1. Add a cache", off=None)
        await late.do(ReplyToAsk(second["id"], "once"))
    await requested(run.script, 3)
    assert w.agent.mode_of(run) == "build"
