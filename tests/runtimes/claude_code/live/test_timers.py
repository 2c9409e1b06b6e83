"""Bash timers that the plugin keeps, for those who opt in."""

import signal

import pytest

from tests.live.bed.script import Hang, Shell
from tests.live.conformance.stage import requested, told
from tests.runtimes.claude_code.harness import ClaudeCodeWithTimers
from tests.runtimes.claude_code.live.test_loading import on_stand_in_host
from tests.support.monitor import Monitor, watching
from tests.support.waiting import eventually
from unstick._core.api.requests import Extend

ENDLESS = "echo $((6000 + 42)); date > began; sleep 200; date > after"
MOVED_TIMER = """
const { Commands } = await import(`${process.argv[1]}/commands.js`);
Date.now = () => 0;
const timers = new Set();
const after = (ms, act) => {
  const timer = { act, cancel: () => timers.delete(timer) };
  console.log(ms / 1000);
  return timers.add(timer) && timer;
};
const host = { facts: { timers: true }, timeouts: { usual: 1e5, longest: 6e5 }, after };
const commands = new Commands(host, { updateCall() {} });
const process_ = Promise.withResolvers();
const run = (e) => commands.run({}, e, () => process_.promise).finally(() => process_.resolve({}));
const result = commands.call({ tool_use_id: "c", timeout: 10_000 }, run);
commands.move("c", 70);
for (const timer of timers) timer.act();
console.log("stopped", /after \\w+/.exec((await result).deny)[0]);
"""


async def timer(m: Monitor, run):
    def find(snapshot):
        deadlines = (row["deadline"] for row in snapshot["sessions"] if row["id"] == run.id)
        return next((d for d in deadlines if d and d["limit"] == "call"), None)

    return await m.until(find)


async def test_a_commands_timer_is_extended(staged):
    stage = staged(ClaudeCodeWithTimers)
    m = await stage.watch()
    gated = "until [ -e go ]; do sleep 0.2; done; echo $((6000 + 42))"
    run = await stage.start(Shell(gated, timeout=300))
    before = await timer(m, run)
    assert before["owner"] == "unstick"

    await m.do(Extend(run.id, 60))

    assert (await timer(m, run))["at"] == pytest.approx(before["at"] + 60, abs=1)
    (run.directory / "go").touch()
    await told(run.script, "6042")
    assert not run.script.heard("timed out")


async def test_a_timer_cannot_be_moved_past_claude_codes_cap(staged):
    stage = staged(ClaudeCodeWithTimers, env={"BASH_MAX_TIMEOUT_MS": "200000"})
    m = await stage.watch()
    run = await stage.start(Shell(ENDLESS, timeout=100))
    before = await timer(m, run)

    await m.backend.submit(Extend(run.id, 3600), "window")

    async def at_the_cap():
        return (await timer(m, run))["at"] == pytest.approx(before["at"] + 100, abs=1)

    await eventually(at_the_cap)


@pytest.mark.parametrize("fate", [None, signal.SIGKILL, signal.SIGSTOP], ids=str)
async def test_the_timer_fires_without_unstick(staged, fate):
    stage = staged(ClaudeCodeWithTimers)
    if fate is None:
        run = await stage.start(Shell(ENDLESS, timeout=3))
        await told(run.script, "timed out after 3s")
    else:
        async with watching(stage.agent.unstick_home) as m:
            run = await stage.start(gate := Hang(then=Shell(ENDLESS, timeout=3)))
            await m.session(run.id, running=True)
            m.process.send_signal(fate)
            gate.release.set()
            await told(run.script, "timed out after 3s")
            m.process.kill()

    assert run.script.heard("6042")
    assert not (run.directory / "after").exists()


async def test_without_opting_in_a_timeout_is_claude_codes_own(stage):
    run = await stage.start(Shell(ENDLESS, timeout=2))

    await requested(run.script, 2)

    assert run.script.heard("moved to the background")


def test_a_timer_that_was_moved_fires_at_its_new_time_only():
    """The plugin's own code on a stand-in host, so that no real timer is raced."""
    assert on_stand_in_host(MOVED_TIMER) == ["10", "70", "stopped", "after", "70s"]
