"""Changes in a repository of 100,000 files, and a diff of 100,000 lines.

Alone: `tests/isolate python -m tests.benchmarks.large_repository`.
"""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.table import Row, milliseconds
from tests.support.monitor import monitor
from tests.support.scripted import Program, ScriptedSource
from tests.workspace.repos import LONG_AGO, commit, git, lines, shop, this_moment, write
from unstick._core.model import events as e

MANY = 100_000
HOLD = 100  # ms


async def longest_hold(work):
    """How long `work` took, its result, and the longest turn of the loop in processor time."""
    task, began, longest = asyncio.ensure_future(work), time.monotonic(), 0.0
    while not task.done():
        before = time.thread_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.thread_time() - before)
    return time.monotonic() - began, task.result(), longest


async def measured(name, folder, edits, added):
    agent = Program("scripted://a", pid=os.getppid())
    sources = [ScriptedSource({agent.url: agent})]
    async with monitor(folder.parent / name, discover=True, sources=sources) as m:
        agent.tell(
            e.SessionSeen("s", directory=str(folder)), e.TurnStarted("s", this_moment(folder))
        )
        await m.until(lambda snapshot: any(row["repo"] for row in snapshot["sessions"]))
        await m.backend.changes("s")  # which waits for the start to be read
        write(folder, edits)
        took, changes, held = await longest_hold(m.backend.changes("s"))
    assert (changes["added"], changes["truncated"]) == (added, False)
    shown = f"read in {milliseconds(took)}; holds the loop for {milliseconds(held)}"
    return Row(f"Changes: {name}", shown, "", held * 1000, "≤", HOLD, " ms")


def large_repository(lab=None):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shop(Path(scratch))
        edits = {f"src/part{n}.py": lines("total = price * quantity  #", 1000) for n in range(100)}
        yield asyncio.run(measured("a diff of 100,000 lines", folder, edits, MANY))

        git(folder, "config", "gc.auto", "0")
        write(folder, {f"lib/{n // 100}/{n}.py": f"{n % 100}\n" for n in range(MANY)})
        commit(folder, "Vendor everything", **LONG_AGO)
        edits = {"lib/7/700.py": "edited\n", "new.py": "new\n"}
        yield asyncio.run(measured("a repository of 100,000 files", folder, edits, 2))


if __name__ == "__main__":
    sys.stdout.writelines(f"{row}\n" for row in large_repository())
