"""Whether an OpenCode 1 whose stream has ended was quit or has crashed. Its exit is a race that
the real one cannot be made to lose on cue, so a sleeping process and a small database stand in."""

import asyncio
import json
import os
import sqlite3
import subprocess
from contextlib import aclosing, closing

import pytest

from unstick._adapters.interface import Endpoint
from unstick._core.model.events import Outcome, ServerLeaving, TurnEnded, TurnStarted
from unstick._platform.exit_status import ExitWatch
from unstick._runtimes.opencode.client import Client
from unstick._runtimes.opencode.connection import Reached
from unstick._runtimes.opencode.finding.processes import LocalServer
from unstick._runtimes.opencode.manifest import OPENCODE_1
from unstick._runtimes.opencode.polling.sharing import Runners, Share
from unstick._runtimes.opencode.v1.connection import V1Connection

OPEN = {"role": "assistant", "time": {"created": 1}}
ENDED = OPEN | {"time": {"created": 1, "completed": 2}}


@pytest.mark.parametrize(
    ("step", "outlives_its_stream", "status", "outcome"),
    [
        (ENDED | {"error": {"name": "MessageAbortedError"}}, False, 1, Outcome.CANCELLED),
        (ENDED | {"finish": "stop"}, False, 1, Outcome.FINISHED),
        (OPEN, True, 1, Outcome.CANCELLED),
        (OPEN, False, 0, Outcome.CANCELLED),
        (OPEN, False, 1, None),
        (ENDED | {"finish": "tool-calls"}, False, 1, None),
    ],
    ids=["quit", "run is over", "quit slowly", "quit unseen", "crashed", "crashed between steps"],
)
async def test_only_a_normal_exit_is_told_as_one(
    step, outlives_its_stream, status, outcome, tmp_path
):
    with closing(sqlite3.connect(tmp_path / "opencode.db")) as db, db:
        db.execute("CREATE TABLE message (id, session_id, time_created, data)")
        db.execute("INSERT INTO message VALUES ('msg_1', 'ses_1', 1, ?)", [json.dumps(step)])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen(["sh", "-c", f"echo; read line; exit {status}"], **pipes)
    process.stdout.readline()
    ending = ExitWatch(process.pid)

    def end():
        """It is left uncollected, so that any kernel tells its status."""
        process.stdin.close()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)

    local = LocalServer(process.pid, 0, None, "", str(tmp_path), tmp_path, "")
    client, share = Client(Endpoint("http://127.0.0.1:1")), Share(Runners(), "url")

    async with aclosing(V1Connection(Reached(client, OPENCODE_1, "1.19.5", local, share))) as link:
        link._polls.database = tmp_path / "opencode.db"
        link._note(TurnStarted("ses_1"))
        with process, closing(ending):
            if not outlives_its_stream:
                end()
            farewell = asyncio.create_task(link._farewell(local, ending))
            await asyncio.sleep(0)
            end()

            told = list(await farewell)

    assert told == ([TurnEnded("ses_1", outcome), ServerLeaving()] if outcome else [])
