"""What looking for agents costs on a desktop where many Node programs run."""

import asyncio
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.table import Row, of_a_core
from tests.support.monitor import monitor

PROCESSES = {"other": 235, "node": 60, "copilot": 5}
MEASURED_FOR = 60  # in which every process is looked at again


def discovery(lab):
    with TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "server.js").write_text("read _")
        for name, count in PROCESSES.items():
            Path(folder, name).symlink_to(shutil.which("dash"))
            for _ in range(count):
                command = [Path(folder, name), "server.js"]
                options = {"cwd": folder, "stdin": subprocess.PIPE, "start_new_session": True}
                stack.enter_context(subprocess.Popen(command, **options))
        on, off = (asyncio.run(_share_of_a_core(Path(folder), each)) for each in (True, False))
    measure = "CPU that discovery adds among 300 processes: 60 of Node, 5 unwatched agents"
    yield Row(
        measure,
        of_a_core(on),
        f"{of_a_core(off)} without",
        100 * (on - off),
        "≤",
        0.5,
        "% of a core",
    )


async def _share_of_a_core(home, discover):
    async with monitor(home, discover=discover) as m:
        await asyncio.sleep(8)  # each new process is looked at three times
        began = time.process_time()
        await asyncio.sleep(MEASURED_FOR)
        share = (time.process_time() - began) / MEASURED_FOR
        listed = (await m.backend.snapshot())["unreachable"]
    assert len(listed) == (PROCESSES["copilot"] if discover else 0)
    return share
