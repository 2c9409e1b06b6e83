"""What the plugins and the wait tool add to each agent's start, and the idle tool's memory."""

import time
from contextlib import suppress
from functools import partial
from statistics import median

import psutil

from tests.benchmarks.table import Row, megabytes, milliseconds, ratio
from tests.live.bed.script import Say
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.codex.harness import Codex
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.runtimes.opencode.live.plugin.plugged import install_plugin
from tests.support.loopback import wait_for

STARTS = 5


def install_in_codex(agent):
    assert agent.spawn("unstick", "install", "codex").wait() == 0


CLAUDE = partial(ClaudeCode, plugin=False), partial(ClaudeCode, wait_tool=True)
# By name: each agent bare, then with all that `unstick install` gives it, and how it is started.
PAIRS = {
    "Claude Code in a terminal": (*CLAUDE, {}),
    "`claude -p`": (*CLAUDE, {"mode": "print"}),
    "Codex": (Codex, partial(Codex, prepare=install_in_codex), {}),
    "OpenCode 1": (OpenCode1, partial(OpenCode1, prepare=install_plugin), {}),
    "OpenCode 2": (OpenCode2, partial(OpenCode2, prepare=install_plugin), {}),
}


def start_seconds(agent, options) -> float:
    """From starting the agent's program to its first session's first request to the model."""
    agent.kill()
    requested, began = [], time.perf_counter()
    agent.launch()
    agent.start(lambda: requested.append(time.perf_counter()) or Say(), **options)
    return wait_for(lambda: requested)[0] - began


def wait_servers() -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():  # tests/isolate hides all processes but these
        with suppress(psutil.Error):
            if process.cmdline()[-2:] == ["unstick", "mcp"]:
                found.append(process)
    return found


def agent_start(lab):
    for name, (bare_bed, full_bed, options) in PAIRS.items():
        with bare_bed(lab.folder()) as bare, full_bed(lab.folder()) as full:
            times = {bare: [], full: []}
            for _ in range(STARTS + 1):  # one to warm up
                for agent, taken in times.items():
                    bare.kill(), full.kill()
                    taken.append(start_seconds(agent, options))
            # OpenCode's plugin starts it only for a wait, and `claude -p` ends with its answer.
            size = 0
            if bare_bed not in (OpenCode1, OpenCode2) and not options:
                wait_for(wait_servers, what="the wait tool, which would cost nothing if it failed")
                time.sleep(2)  # to finish loading
                size = sum(each.memory_info().rss for each in wait_servers())
        without, with_it = (median(taken[1:]) for taken in times.values())
        yield ratio(
            f"Start of {name}, with the plugin", milliseconds, with_it, without, "bare", 1.5
        )
        if size:
            measure = f"Memory of the idle wait tool, {full.runtime.label}"
            yield Row(measure, megabytes(size), "none", size / 2**20, "≤", 15, " MiB")
