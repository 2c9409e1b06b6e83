"""One sitting under Away on all four agents: `tests/isolate python -m tests.benchmarks.sitting`.

It takes about 14 minutes at the default limits, and exits with 1 if anything healthy was touched
or anything hung was not.
"""

import asyncio
import os
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.live.sitting import Sitting, outcomes
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.codex.harness import Codex
from tests.runtimes.opencode.harness import PASSWORD, OpenCode1, OpenCode2
from tests.support.monitor import watching
from tests.support.waiting import eventually
from unstick._core.api.requests import GoAway, ReloadConfig

BEDS = (OpenCode1, OpenCode2, ClaudeCode, Codex)
HEALTHY_FOR = 1.2  # limits: twelve minutes at the defaults
WANTED = [("hung", "cancel"), ("hung model", "cancel"), ("hung model", "retry")]


@click.command()
@click.option("--limit", type=int, help="Seconds for limits.step and limits.subagent.")
def main(limit):
    os.environ["OPENCODE_PASSWORD"] = PASSWORD
    with TemporaryDirectory() as folder, ExitStack() as stack:
        home, agents = Path(folder, "unstick"), []
        for bed in BEDS:
            # Claude Code would move a command to the background after ten minutes.
            env = {"UNSTICK_HOME": str(home), "BASH_MAX_TIMEOUT_MS": "3600000"}
            agent = bed(Path(folder, bed.__name__), env=env)
            agent.unstick_home = home
            agents.append(stack.enter_context(agent))
        if not asyncio.run(sit(home, agents, limit)):
            raise click.ClickException("more or less than the hung work was cancelled")


async def sit(home, agents, limit):
    seconds = limit or 600
    flags = [flag for agent in agents if agent.url for flag in ("--server", agent.url)]
    sittings = [Sitting(agent, step_every=max(3, seconds / 30), timeout=3600) for agent in agents]
    async with watching(home, *flags) as m:
        await m.do(GoAway())
        for sitting in sittings:
            await sitting.start()
        await eventually(lambda: all(sitting.has_begun for sitting in sittings), 120)
        if limit:
            m.paths.config.write_text(f"[limits]\nstep = {limit}\nsubagent = {limit}\ngrace = 5")
            await m.do(ReloadConfig())
        end = time.time() + HEALTHY_FOR * seconds
        await m.until(lambda s: s["supervisor"]["passed_at"] > end, 2 * seconds)
        for sitting in sittings:
            sitting.release()
        return all([await judge(m, sitting) for sitting in sittings])


async def judge(m, sitting):
    ended = await outcomes(m, sitting)
    retried = await m.session(sitting.hung_model.id, outcome="finished")
    acted = sorted(
        (entry["title"], entry["action"])
        for entry in await m.backend.history()
        if entry["actor"] in ("deadline", "budget") and entry["runtime"] == retried["runtime"]
    )
    finished = sum(ended[job.title] == "finished" for job in sitting.healthy)
    done = ", ".join(f"{action} {title}" for title, action in acted)
    label = sitting.agent.runtime.label
    click.echo(f"{label}: {finished} of {len(sitting.healthy)} healthy jobs finished; {done}")
    return finished == len(sitting.healthy) and acted == WANTED


if __name__ == "__main__":
    main()
