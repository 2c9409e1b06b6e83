"""Another machine: a home of its own, a clock five minutes off, and a link that can be broken."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psutil

import unstick_client
from tests.support.monitor import UNSTICK, monitor, watching

SKEW = """
import sys, time
real = time.time
time.time = lambda: real() - 300
sys.modules["PySide6"] = None
"""
AGENT = """
import sys
from unstick_client import Ask, Reporter
with Reporter("Loop").run("main", title="Ship it", directory="/code/shop") as run:
    run.spend(cost=2)
    for line in sys.stdin:
        print(run.ask(Ask.shell(line.strip())).allowed, flush=True)
"""


def hosts_config(**commands):
    entry = '[[hosts]]\nname = "{}"\ncommand = {}\n'
    return "".join(entry.format(name, json.dumps(words)) for name, words in commands.items())


def skewed(home):
    """The environment of a Python program with no Qt, whose clock is five minutes behind."""
    (home / "site").mkdir()
    (home / "site" / "sitecustomize.py").write_text(SKEW)
    return {"PYTHONPATH": f"{home / 'site'}:{Path(unstick_client.__file__).parents[1]}"}


class Far:
    def __init__(self, home):
        self.home, self._stack = home, AsyncExitStack()
        self.env = {"UNSTICK_HOME": str(home), **skewed(home)}
        self.command = ["env", *(f"{k}={v}" for k, v in self.env.items()), *UNSTICK, "relay"]

    async def supervise(self, config=""):
        supervised = watching(self.home, "--no-discover", config=config, env=self.env)
        self.monitor = await self._stack.enter_async_context(supervised)

    async def start_agent(self):
        pipe = asyncio.subprocess.PIPE
        self.agent = await asyncio.create_subprocess_exec(
            sys.executable, "-c", AGENT, env=os.environ | self.env, stdin=pipe, stdout=pipe
        )
        self._stack.push_async_callback(self.agent.communicate)
        self._stack.callback(self.agent.kill)

    def ask(self, command):
        self.agent.stdin.write(f"{command}\n".encode())

    async def verdict(self):
        return await asyncio.wait_for(self.agent.stdout.readline(), 60) == b"True\n"

    @property
    def relay(self):
        children = psutil.Process().children()
        return next(
            each
            for each in children
            if each.cmdline()[-1:] == ["relay"] and each.environ()["UNSTICK_HOME"] == str(self.home)
        )


@asynccontextmanager
async def far_machine(factory, config=""):
    far = Far(factory.mktemp("f"))
    async with far._stack:
        await far.supervise(config)
        await far.start_agent()
        yield far


@asynccontextmanager
async def near_machine(factory, config="", **commands):
    async with monitor(factory.mktemp("n"), config + hosts_config(**commands)) as near:
        yield near


def blind(snapshot):
    return [server["problem"] for server in snapshot["servers"] if server["health"] == "lost"]
