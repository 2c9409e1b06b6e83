"""Bash timers that the plugin keeps, for those who opt in."""

import signal
from unittest.mock import ANY

import pytest

from tests.live.bed.script import Hang, Shell
from tests.live.conformance.stage import told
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


async def timer(m: Monitor, run, at=ANY):
    wanted = {"limit": "call", "owner": "unstick", "estimated": False, "at": at}

    def find(snapshot):
        deadlines = (row["deadline"] for row in snapshot["sessions"] if row["id"] == run.id)
        return next((d for d in deadlines if d and {k: d[k] for k in wanted} == wanted), None)

    find.__doc__ = f"a deadline with {wanted}"
    return await m.until(find)


async def test_a_commands_timer_is_extended_up_to_claude_codes_cap(staged):
    stage = staged(ClaudeCodeWithTimers, env={"BASH_MAX_TIMEOUT_MS": "400000"})
    gated = "date > began; until [ -e go ]; do sleep 0.2; done; echo $((6000 + 42))"
    run = await stage.start(Shell(gated, timeout=300))
    await eventually((run.directory / "began").exists)
    m = await stage.watch('[limits]\nstep = "2h"\n')
    before = (await timer(m, run))["at"]

    await m.do(Extend(run.id, 60))
    await timer(m, run, pytest.approx(before + 60, abs=1))
    await m.backend.submit(Extend(run.id, 3600), "window")
    await timer(m, run, pytest.approx(before + 100, abs=1))

    (run.directory / "go").touch()
    await told(run.script, "6042")
    assert not run.script.heard("timed out")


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

    assert run.script.heard("6042") or not (run.directory / "began").exists()  # a slow start
    assert not (run.directory / "after").exists()


def test_a_timer_that_was_moved_fires_at_its_new_time_only():
    """The plugin's own code on a stand-in host, so that no real timer is raced."""
    assert on_stand_in_host(MOVED_TIMER) == ["10", "70", "stopped", "after", "70s"]
