"""How soon a hang is named, and what looking at quiet commands costs."""

import asyncio
import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from tests.benchmarks.table import Row, of_a_core
from tests.platform.gallery.cases import HANGS, node, python
from tests.platform.gallery.runner import end_all, run_gallery
from tests.support.monitor import monitor
from tests.support.scripted import Program, ScriptedSource
from unstick._core.model import events as e

QUIET = [
    "sleep 900; true",
    "python3 -m http.server -b 127.0.0.1 0 | cat",
    node("require('http').createServer().listen(0, '127.0.0.1')") + "; true",
    python("lock = threading.Lock(); lock.acquire(); lock.acquire()") + "; true",
    "tail -f /dev/null; true",
    "until [ -e done ]; do sleep 10; done",
]
MEASURED_FOR = 20


def causes(lab):
    nameable = [name for name, case in HANGS.items() if case.kind != "unknown"]
    found = run_gallery(*nameable)
    assert all(found[name]["cause"]["kind"] == HANGS[name].kind for name in nameable), found
    p95 = quantiles((record["named_after"] for record in found.values()), n=20)[-1]
    measure = f"From a command's start to its named cause, p95 of {len(found)} hangs"
    yield Row(measure, f"{p95:.1f} s", "none", p95, "≤", 15, " s")

    ours, bare = (
        asyncio.run(_share_of_a_core(kind)) for kind in (e.CallKind.SHELL, e.CallKind.OTHER)
    )
    baseline = f"{of_a_core(bare)}, 30 calls that are not commands"
    measure = "CPU that 30 quiet commands add"
    yield Row(measure, of_a_core(ours), baseline, 100 * (ours - bare), "≤", 1, "% of a core")


async def _share_of_a_core(kind):
    program = Program("scripted://quiet", pid=os.getpid())
    with TemporaryDirectory() as folder, ExitStack() as stack:
        shells = []
        stack.callback(lambda: [each.wait() for each in shells])
        stack.callback(end_all, shells)
        for number, line in enumerate(QUIET * 5):
            now, streams = time.time(), dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
            shells.append(
                subprocess.Popen(
                    ["bash", "-c", line], cwd=folder, start_new_session=True, **streams
                )
            )
            session = f"s{number}"
            program.tell(e.SessionSeen(session), e.TurnStarted(session, now))
            program.tell(e.CallSeen(session, "call", "bash", kind, now, line))
        sources = [ScriptedSource({program.url: program})]
        async with monitor(Path(folder), discover=True, sources=sources) as m:
            await asyncio.sleep(15)
            began = time.process_time()
            await asyncio.sleep(MEASURED_FOR)
            share = (time.process_time() - began) / MEASURED_FOR
            details = [await m.backend.detail(session) for session in program.replays]
            assert all(bool(each["processes"]) == (kind is e.CallKind.SHELL) for each in details)
    return share
