"""What real agents each do in their own way: rejects, errors, totals, timeouts and commands."""

import asyncio

import psutil
import pytest

from tests.live.bed.script import Hang, HttpError, Say, Script, Shell, Tool, Write
from tests.live.conformance.stage import told
from tests.runtimes.acp.harness import CopilotByAcp, GeminiByAcp, OpenCode2ByAcp
from tests.runtimes.codex.watching import sleeping
from tests.runtimes.opencode.live.test_true_states import caused
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk, RetrySession, StopCommand

DENY = '[asks]\npolicy = "deny"\n[retry]\nattempts = 3'
ALLOW = '[asks]\npolicy = "allow"\n'
STEP = pytest.approx(0.0045)  # a request's cost, at the prices in OpenCode's bed
LONG = "".join(f"{number}. A `List<int>` | é\n" for number in range(400))


@pytest.fixture(scope="module")
def beds(tmp_path_factory):
    started = {}

    def bed(kind):
        if kind not in started:
            started[kind] = kind(tmp_path_factory.mktemp("acp")).__enter__()
        return started[kind]

    yield bed
    for each in started.values():
        each.__exit__()


@pytest.fixture
def copilot(beds):
    return beds(CopilotByAcp)


@pytest.fixture
def opencode(beds):
    return beds(OpenCode2ByAcp)


async def start(bed, *moves):
    return await asyncio.to_thread(bed.start, *moves)


@pytest.mark.parametrize("kind", [CopilotByAcp, OpenCode2ByAcp])
async def test_the_model_is_told_of_an_automatic_reject_until_the_attempts_run_out(beds, kind):
    bed = beds(kind)
    async with monitor(bed.unstick_home, DENY) as m:
        run = await start(bed, Shell("touch a"), Say("I did without."))
        await m.session(run.id, outcome="finished", last_words="I did without.")
        assert run.script.heard("(touch a) was rejected")

        stubborn = await start(bed, *[Shell(f"touch {number}") for number in range(30)])
        row = await m.session(stubborn.id, state="failed")
        assert "gave up after 3 attempts" in row["reason"]
        assert len(stubborn.script.requests) == 3


async def test_copilots_running_totals_and_its_401(copilot):
    async with monitor(copilot.unstick_home) as m:
        run = await start(copilot, Say("0"))
        for number in range(3):
            await m.session(run.id, outcome="finished", last_words=str(number))
            copilot.follow_up(run, Say(str(number + 1)))
        await m.session(run.id, outcome="finished", last_words="3", tokens=4400)

        copilot.follow_up(run, *[HttpError(401, "bad key")] * 9)
        assert "HTTP 401" in (await m.session(run.id, state="failed", tokens=4400))["reason"]


async def test_a_commands_own_timeout_lifts_the_step_limit(opencode):
    async with monitor(opencode.unstick_home, '[limits]\nstep = "20s"\nrenew = false') as m:
        run = await start(opencode, Shell("sleep 941", timeout=900))
        await m.until(
            lambda s: [
                row
                for row in s["sessions"]
                if row["id"] == run.id and (row["deadline"] or {}).get("total_s") == 900
            ]
        )
    opencode.abort(run)


@pytest.mark.parametrize("kind", [CopilotByAcp, OpenCode2ByAcp, GeminiByAcp])
async def test_a_command_is_stopped_alone_and_the_model_is_told_at_once(beds, kind):
    bed = beds(kind)
    async with monitor(bed.unstick_home, ALLOW) as m:
        run = await start(bed, Shell("echo so''-2; sleep 942"))
        await eventually(lambda: sleeping(942))
        await m.until(lambda s: any("sleep 942`" in row["reason"] for row in s["sessions"]))
        await m.session(run.id, state="working")

        await m.do(StopCommand(run.id, "it takes too long"))

        await told(run.script, "it takes too long")
        await m.session(run.id, outcome="finished")
        assert bed.editor.turns[run.id].result(60).stop_reason == "end_turn"
        assert run.script.heard("so-2")


async def test_a_reopened_session_has_its_past_and_is_charged_only_for_what_is_new(opencode):
    run = await start(opencode, Shell("echo one"), Say(LONG))
    await asyncio.wrap_future(opencode.editor.turns[run.id])
    await asyncio.to_thread(opencode.reopen, run)
    async with monitor(opencode.unstick_home, "enforce = true\n[budget]\ncost = 0.012") as m:
        path = opencode.project / "new.txt"
        second = opencode.follow_up(run, Write(str(path), "a line\n"), Say("Written."))
        await m.do(ReplyToAsk((await m.ask(session_id=run.id))["id"], "once"))
        row = await m.session(run.id, needs_you="your_turn", outcome="finished")

        (budget,) = row["budgets"]
        assert (budget["used"] / 2, row["title"]) == (STEP, run.script.prompt)
        page = await m.backend.conversation(run.id)
        assert [(each["role"], each["text"]) for each in page["messages"][:4]] == [
            ("user", run.script.prompt),
            ("tool", "echo one"),
            ("agent", LONG),
            ("user", second.prompt),
        ]
        assert page["messages"][1]["output"] == "one\n"
        assert any(each.get("diff", "").endswith("+a line") for each in page["messages"]), page
        assert "passed between the editor and the agent" in page["note"]


async def test_a_budget_is_not_shown_as_kept_where_cost_comes_only_at_the_end(opencode):
    async with monitor(opencode.unstick_home, "enforce = true\n[budget]\ncost = 5") as m:
        run = await start(opencode, Shell("echo one"), Shell("echo two"), Hang())
        await eventually(lambda: len(run.script.requests) == 3)
        await m.until(
            lambda s: [
                b for r in s["sessions"] if r["id"] == run.id for b in r["budgets"] if not b["kept"]
            ]
        )
    opencode.abort(run)


async def test_gemini_is_reminded_of_the_prompt_that_it_forgets_on_a_retry(beds):
    bed = beds(GeminiByAcp)
    async with monitor(bed.unstick_home) as m:
        run = await start(bed, Shell("echo a"), Hang(), Hang(), Say("Went on."))
        for requests in (2, 3):
            await eventually(lambda count=requests: len(run.script.requests) == count)
            await m.session(run.id, running=True, reason="waiting for the first token")
            await m.do(RetrySession(run.id))
        await m.session(run.id, outcome="finished", last_words="Went on.")


async def test_retry_compacts_a_full_context_first(copilot):
    async with monitor(copilot.unstick_home) as m:
        full = HttpError(400, "This model's maximum context length is 9")
        run = await start(copilot, Say("A long answer."))
        await m.session(run.id, outcome="finished")
        copilot.follow_up(run, full)
        assert (await m.session(run.id, state="failed"))["cause"]["kind"] == "context_full"
        script = copilot.model.learn(Script(Say("Went on.")))

        await m.do(RetrySession(run.id, script.prompt))

        await m.session(run.id, outcome="finished", last_words="Went on.")
        messages = (await m.backend.conversation(run.id))["messages"]
        assert any(each["text"].startswith("Compacted") for each in messages), messages


async def test_copilots_wait_for_a_command_lifts_the_step_limit(copilot):
    config = ALLOW + '[limits]\nstep = "20s"\nrenew = false'
    async with monitor(copilot.unstick_home, config) as m:
        arguments = {"command": "sleep 943", "description": "Wait", "initial_wait": 500}
        run = await start(copilot, Tool("bash", arguments | {"mode": "sync"}))
        await eventually(lambda: sleeping(943))
        await m.until(lambda s: "moves to the background" in str(s["sessions"]))
        assert (await m.session(run.id, running=True))["deadline"]["remaining_s"] > 20
    copilot.abort(run)


@pytest.mark.parametrize(
    ("kind", "tool", "flag"),
    [
        (CopilotByAcp, "bash", {"mode": "async"}),
        (GeminiByAcp, "run_shell_command", {"is_background": True}),
        (OpenCode2ByAcp, "shell", {"background": True}),
    ],
    ids=["copilot", "gemini", "opencode"],
)
async def test_a_command_in_the_background_is_followed_and_can_be_stopped(beds, kind, tool, flag):
    bed = beds(kind)
    async with monitor(bed.unstick_home, ALLOW) as m:
        arguments = {"command": "sleep 944; echo late", "description": "Build"} | flag
        run = await start(bed, Tool(tool, arguments), Say("It builds."))

        def names_it(snapshot):
            rows = (row for row in snapshot["sessions"] if row["id"] == run.id)
            named = (row for row in rows if "sleep 944" in row["reason"])
            return any(row["state"] == "waiting" or row["cause"] for row in named)

        await eventually(lambda: sleeping(944) and len(run.script.requests) == 2)
        await m.until(names_it)

        await m.do(StopCommand(run.id, message="it is not needed"))

        await told(run.script, "it is not needed")
        await m.session(run.id, state="idle", outcome="finished")
        assert not sleeping(944)


async def test_the_agent_is_found_behind_the_launcher_that_relaunches_it(beds):
    bed = beds(GeminiByAcp)
    async with monitor(bed.unstick_home) as m:
        run = await start(bed, Hang())
        await eventually(lambda: run.script.requests)
        (launcher,) = psutil.Process(bed.proxy.pid).children()
        (agent,) = launcher.children()
        await m.session(run.id, running=True)
        agent.suspend()
        try:
            await caused(m, run.id, "suspended")
        finally:
            agent.resume()
    bed.abort(run)
