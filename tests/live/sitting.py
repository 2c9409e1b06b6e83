"""Healthy jobs and hung ones side by side on one real agent, to be watched under Away."""

import asyncio
import threading
from itertools import count

from tests.live.bed.script import Hang, Say, Shell, Stream, Subagent, Together, thinking
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import write_stdin

# It uses about a tenth of a core, and prints nothing.
BUILD = """import os, time
while not os.path.exists('green'):
    end = time.process_time() + 0.1
    while time.process_time() < end: pass
    time.sleep(0.9)
"""
MOVES = 2_000  # more than any job takes


class Sitting:
    """Its healthy jobs go on until `release`. They are subagents, which have the most limits."""

    def __init__(self, agent, *, step_every, timeout=None):
        self.agent, self._step_every, self._timeout = agent, step_every, timeout
        self._released, self._steps = threading.Event(), count()
        self._green = agent.project / "green"
        self.parents = []
        self.hung_subagent = Subagent(*[Hang] * MOVES, title="hung")
        self.healthy = [
            Subagent(Stream(every=1, word="part {n}, ", release=self._released), title="streams"),
            Subagent(*[self._step] * MOVES, title="steps"),
            self._running("python3 build.py", "builds"),
            self._running("until [ -e green ]; do sleep 1; done", "polls"),
        ]

    async def start(self):
        self._green.unlink(missing_ok=True)
        (self.agent.project / "build.py").write_text(BUILD)
        # Codex lets a session have three subagents at a time.
        for jobs in (self.healthy[:2], [*self.healthy[2:], self.hung_subagent]):
            run = await asyncio.to_thread(self.agent.start, Together(*jobs), title="parent")
            self.parents.append(run.id)
        hangs = [Hang(), *[self._hang_until_retried] * MOVES]
        self.hung_model = await asyncio.to_thread(self.agent.start, *hangs, title="hung model")

    def _hang_until_retried(self):
        """Claude Code and Codex ask a silent model again by themselves, after some minutes."""
        return Say() if self.hung_model.script.heard("This is attempt 2") else Hang()

    @property
    def has_begun(self):
        return all(job.script.requests for job in (*self.healthy, self.hung_subagent))

    def release(self):
        self._green.touch()
        self._released.set()

    def _step(self):
        if self._released.is_set():
            return Say()
        return thinking(self._step_every, Shell(f"echo step {next(self._steps)}"))()

    def _running(self, command, title):
        def move():
            if self._released.is_set():
                return Say()
            return waiting_for(self.agent, job.script, Shell(command, self._timeout))

        job = Subagent(*[move] * MOVES, title=title)
        return job


def waiting_for(agent, script, command):
    """Codex hands a long command back to its model, which then polls it."""
    if isinstance(agent, Codex) and "session ID" in script.received:
        return write_stdin(script)
    return command


async def outcomes(m, sitting):
    """By title, how each of its subagents ended, once they all have."""

    def ended(snapshot):
        rows = [row for row in snapshot["sessions"] if row["parent_id"] in sitting.parents]
        return not any(row["running"] for row in rows) and {r["title"]: r["outcome"] for r in rows}

    return await m.until(ended, 120)


async def interventions(m):
    """What Unstick did by itself, as (title, action)."""
    entries = await m.backend.history()
    return [(e["title"], e["action"]) for e in entries if e["actor"] in ("deadline", "budget")]
