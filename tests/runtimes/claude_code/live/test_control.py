"""Cancel, retry, output and the wait tool, where Claude Code differs from other runtimes."""

import psutil
import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Stream, Subagent, Tool
from tests.live.conformance.stage import CONFIG, requested, states, told
from tests.runtimes.claude_code.live.test_loading import on_stand_in_host
from tests.runtimes.claude_code.live.test_situations import row_saying
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, EndWait, ReloadConfig, RetrySession

BEGUN_IN_A_CANCEL = """
const [hooks, abort] = process.argv.slice(1);
const { Commands } = await import(`${hooks}/commands.js`);
const { Turns } = await import(`${hooks}/turns.js`);
const loop = { turn: { id: "first" }, calls: [] };
const aborted = Promise.withResolvers();
const host = { facts: {}, timeouts: { usual: 1e5, longest: 6e5 }, abort: () => aborted.promise };
const record = { find: () => loop, updateCall() {} };
const commands = new Commands(host, record);
const turns = new Turns({ host, record, commands, background: { running: () => [] } });
const start = async (e) => (console.log(e.tool_use_id), {});
const run = (id) => commands.call({ tool_use_id: id }, (e) => commands.run(loop, e, start));
const cancelled = turns.cancel({}).catch(() => {});
const meanwhile = run("meanwhile");
aborted[abort]();
await Promise.all([cancelled, meanwhile]);
await run("late");
loop.turn = { id: "second" };
await run("next");
"""


async def started_process(run):
    file = run.directory / "pid"
    await eventually(lambda: file.exists() and file.read_text().strip())
    return psutil.Process(int(file.read_text()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_stalled_foreground_subagent_is_cancelled_and_its_parent_goes_on(stage):
    m = await stage.watch()
    hung = Subagent(Hang())
    run = await stage.start(hung, Stream(), mode="print")
    await requested(hung.script)
    child = await m.session(parent_id=run.id, state="stalled")
    await m.session(run.id, state="waiting")

    await m.do(Cancel(child["id"], "it hangs"))

    for text in ("<task_error>", f"task_id: {child['id']}", "it hangs"):
        await told(run.script, text)
    await m.session(run.id, state="working")
    await eventually(hung.script.hung_up.is_set)


async def test_an_enforced_step_limit_cancels_a_background_subagent(stage):
    m = await stage.watch("")
    run = await stage.start(hung := Subagent(Hang()))
    await requested(hung.script)
    await m.session(run.id, running=False)

    m.paths.config.write_text(f'enforce = true\n{CONFIG}step = "8s"\n')
    await m.do(ReloadConfig())

    await told(run.script, "limits.step")
    await m.entry(action="cancel", actor="deadline", outcome="done")


@pytest.mark.parametrize("in_subagent", [False, True], ids=["turn", "subagent"])
async def test_cancel_leaves_no_command_running(stage, in_subagent):
    command = Shell("sleep 200 & echo $! > pid; wait")
    run = await stage.start(Subagent(command) if in_subagent else command)
    process = await started_process(run)
    m = await stage.watch()
    row = await m.session(parent_id=run.id if in_subagent else None, running=True)

    await m.do(Cancel(row["id"]))

    await m.session(row["id"], outcome="cancelled")
    await eventually(lambda: is_gone(process))
    assert in_subagent or len(run.script.requests) == 1


@pytest.mark.parametrize(("abort", "begun"), [("resolve", ["next"]), ("reject", ["late", "next"])])
def test_no_command_begins_in_a_turn_that_is_being_cancelled(abort, begun):
    """It would be moved to the background, and its end would wake the cancelled model."""
    assert on_stand_in_host(BEGUN_IN_A_CANCEL, abort) == begun


async def test_retry_resumes_a_subagent(stage):
    hung = Subagent(Hang(), Say("second wind"))
    run = await stage.start(hung)
    await requested(hung.script)
    m = await stage.watch()
    child = await m.session(parent_id=run.id, state="stalled")

    await m.do(RetrySession(child["id"], "try once more"))

    await told(hung.script, "try once more")
    await told(run.script, "second wind")
    await m.session(child["id"], parent_id=run.id, outcome="finished")


async def test_a_quiet_command_is_stalled_with_its_last_line(stage):
    run = await stage.start(Shell("""printf '%s\\n' "Pass"'word:'; sleep 200"""))
    m = await stage.watch()

    await row_saying(m, run, "Password:", state="stalled")

    async def lists_its_process():
        return any("sleep" in p["command"] for p in (await m.backend.detail(run.id))["processes"])

    await eventually(lists_its_process)


async def test_a_cleared_conversation_is_a_new_session(stage):
    m = await stage.watch()
    run = await stage.start(Say("the first answer"))
    await m.session(run.id, outcome="finished")
    assert "the first answer" in (await m.backend.detail(run.id))["output"]
    script = stage.agent.model.learn(Script(Stream()))

    await stage.call(stage.agent.type, run, "/clear")
    await eventually(lambda: "the first answer" not in stage.agent.screen(run))
    await stage.call(stage.agent.type, run, script.prompt)

    await m.until(lambda s: run.id not in states(s) and [*states(s).values()] == ["working"])


async def test_the_wait_tool_is_registered_and_can_be_ended(staged):
    stage = staged(wait_tool=True)
    m = await stage.watch()
    wait = Tool("mcp__plugin_unstick_unstick__wait", {"seconds": 600, "reason": "the build"})
    run = await stage.start(Tool("WaitForMcpServers"), wait)
    await row_saying(m, run, "the build", state="waiting")
    await m.until(lambda snapshot: "end_wait" not in snapshot["sessions"][0]["off"])

    await m.do(EndWait(run.id))

    await requested(run.script, 3)
