"""`watch` goes on supervising, without a traceback, when it cannot write."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.monitor import UNSTICK, environment
from tests.support.waiting import eventually
from unstick._control.client import RemoteBackend
from unstick._core.api.backend import NotSupervisingError
from unstick._core.api.requests import SetEnforce
from unstick._store.paths import Paths


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "wb")


def full_disk():
    return Path("/dev/full").open("wb")


@pytest.mark.parametrize("broken", [closed_pipe, full_disk])
async def test_watch_outlives_its_output_and_its_log(tmp_path, broken):
    paths = Paths.under(tmp_path)
    paths.log.symlink_to("/dev/full")
    logs = "import logging; from unstick._cli import main\n"
    logs += "from unstick._cli.commands import watch; lines = watch.Log.lines\n"
    logs += "watch.Log.lines = lambda *a: logging.getLogger('unstick').info('x') or lines(*a)\n"
    command = [UNSTICK[0], "-c", logs + "main.main()", "watch", "--no-discover"]
    with (
        broken() as output,
        subprocess.Popen(
            command, env=environment(tmp_path), stdout=output, stderr=subprocess.PIPE, text=True
        ) as watch,
    ):
        try:
            async with RemoteBackend(paths) as backend:

                async def answers():
                    with suppress(NotSupervisingError):
                        return await backend.snapshot()

                await eventually(answers)
                assert (await backend.submit(SetEnforce(True), "command line")).done
        finally:
            watch.terminate()
        assert (watch.communicate(timeout=60)[1], watch.returncode) == ("", 0)


def test_any_other_command_says_in_one_line_that_the_disk_is_full(tmp_path):
    with full_disk() as output:
        done = subprocess.run(
            [*UNSTICK, "history"], env=environment(tmp_path), stdout=output, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device\n")
