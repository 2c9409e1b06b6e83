"""A far machine with a real agent: its own processes, network, /tmp and home.

`Apart` is the test's end. It runs this file in a second `tests/isolate`, and calls `_Inside` there.
"""

import asyncio
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from tests.hosts.sshd import ssh_to
from tests.support.loopback import wait_for
from tests.support.monitor import UNSTICK
from unstick._platform import local_sockets
from unstick._store.paths import Paths

ROOT = Path(__file__).parents[2]


class _Inside:
    def __init__(self, agent):
        self._agent, self._paths = agent, Paths.under(agent.unstick_home)
        self._runs = {}

    def relay(self):
        return ["env", "-i", *(f"{k}={v}" for k, v in self._agent.env.items()), *UNSTICK, "relay"]

    def configure(self, config):
        url = self._agent.url
        self._paths.config.write_text(config + (f'[[servers]]\nurl = "{url}"\n' if url else ""))

    def supervise(self):
        """A relay may start one at the same moment, and then that one stays."""
        self._agent.spawn(*UNSTICK, "watch")
        wait_for(lambda: local_sockets.listens(self._paths.socket), what="the far supervisor")

    def kill_supervisor(self):
        supervisor = psutil.Process(local_sockets.listener_pid(self._paths.socket))
        supervisor.kill()
        supervisor.wait()

    def start(self, *moves):
        """Each move is its class and its arguments. Returns the session's id."""
        run = self._agent.start(*(kind(*arguments) for kind, *arguments in moves))
        self._runs[run.id] = run
        return run.id

    def requests(self, run):
        return len(self._runs[run].script.requests)

    def played(self, run):
        return self._runs[run].script.played

    def heard(self, run, text):
        return self._runs[run].script.heard(text)

    def read(self, name):
        file = self._agent.project / name
        return file.read_text() if file.exists() else None


class Apart:
    def __init__(self, process):
        self._process, self._turn = process, asyncio.Lock()

    async def __call__(self, method, *arguments):
        def exchange():
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)

        async with self._turn:
            return await asyncio.to_thread(exchange)

    @property
    def _pid(self):
        return psutil.Process(self._process.pid).children()[0].pid

    @property
    def _enter(self):
        return ["nsenter", "--target", str(self._pid), "--pid", "--mount", "--net"]

    async def by_exec(self, folder):
        """As `docker exec -i` does: it enters the namespaces, and passes the streams on."""
        return [*self._enter, *await self("relay")]

    async def by_ssh(self, folder):
        relay = shlex.join(await self("relay"))
        ssh = await asyncio.to_thread(ssh_to, folder, enter=self._enter)
        shutil.copytree(folder, f"/proc/{self._pid}/root{folder}")
        return [*ssh, relay]


@asynccontextmanager
async def apart(bed, config=""):
    command = [ROOT / "tests" / "isolate", "python", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            pickle.dump(bed, process.stdin)
            far = Apart(process)
            await far("configure", config)
            await far("supervise")
            yield far
        finally:
            process.kill()  # which ends all that runs in its namespaces


def _serve():
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with pickle.load(calls)(Path(tempfile.mkdtemp())) as agent, suppress(EOFError):
        inside = _Inside(agent)
        while True:
            method, arguments = pickle.load(calls)
            pickle.dump(getattr(inside, method)(*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
