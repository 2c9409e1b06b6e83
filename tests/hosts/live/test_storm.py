"""A real agent's asks are answered through ssh while the link and both supervisors are broken."""

import asyncio
import random
from collections import Counter
from contextlib import AsyncExitStack, suppress

import psutil

from tests.hosts.apart import apart
from tests.hosts.far import hosts_config, skewed
from tests.live.bed.script import Say, Shell, Stream
from tests.runtimes.codex.harness import Codex
from tests.support.monitor import watching
from unstick._core.api import requests as r
from unstick._core.api.backend import BackendError

# Restarts lie between the breaks, which keeps the pauses before a new connection short.
FAULTS = ["cut", "delay", "freeze", "kill near", "kill far", "cut", "kill near", "kill far"]
# The limit there is less than the clocks differ by. The limit here is not for far sessions.
FAR = 'enforce = true\n[limits]\nstep = "4m"\n[notify]\ndesktop = false\n'
NEAR = FAR.replace("4m", "1s")


async def test_no_ask_is_lost_or_decided_twice_and_nothing_is_cancelled(tmp_path_factory):
    chance, home = random.Random(7), tmp_path_factory.mktemp("n")
    lines = [f"touch log && echo {number} >> log" for number in range(len(FAULTS))]
    wanted = {line: "reject" if number % 3 == 1 else "once" for number, line in enumerate(lines)}
    async with apart(Codex, FAR) as far, AsyncExitStack() as stack:
        config = NEAR + hosts_config(box=await far.by_ssh(tmp_path_factory.mktemp("ssh")))
        env = skewed(home)

        def start_near():
            return stack.enter_async_context(
                watching(home, "--no-discover", config=config, env=env)
            )

        async def answer(near, ask):
            with suppress(BackendError):
                request = r.ReplyToAsk(ask["id"], wanted[ask["command"]], digest=ask["digest"])
                await near.backend.submit(request, "window")

        healthy = await far("start", (Stream, 0.5, None, "part {n} "))
        run = await far("start", *((Shell, line) for line in lines), (Say,))
        near = await start_near()
        for step, (fault, line) in enumerate(zip(FAULTS, lines, strict=True), 1):
            ask = await near.ask(command=line, off=None)
            children = psutil.Process(near.process.pid).children()
            links = [each for each in children if each.name() == "ssh"]
            if fault in ("delay", "freeze"):
                _each(links, psutil.Process.suspend)
            sending = asyncio.create_task(answer(near, ask))
            await asyncio.sleep(chance.uniform(0, 0.03))
            match fault:
                case "cut":
                    _each(links, psutil.Process.kill)
                case "delay":
                    await asyncio.sleep(2)
                    _each(links, psutil.Process.resume)
                case "kill near":
                    near.process.kill()
                    await sending
                    await stack.aclose()
                    near = await start_near()
                case "kill far":
                    await far("kill_supervisor")
                    await far("supervise")
            await sending
            while await far("played", run) <= step:  # as a person would, while it is listed
                for ask in (await near.backend.snapshot())["asks"]:
                    if ask["command"] == line and not ask["off"] and not ask["decision"]:
                        await answer(near, ask)
                await asyncio.sleep(0.2)

        await near.session(f"box:{run}", outcome="finished")
        await near.session(f"box:{healthy}", state="working")
        assert await far("requests", healthy) == 1
        allowed = [str(number) for number, line in enumerate(lines) if wanted[line] == "once"]
        assert (await far("read", "log")).split() == allowed
        entries = await near.backend.history(session=f"box:{run}")
    assert {(each["action"], each["command"], each["reply"]) for each in entries} == {
        ("reply", *pair) for pair in wanted.items()
    }
    done = Counter(each["command"] for each in entries if each["outcome"] == "done")
    assert set(done.values()) == {1}


def _each(processes, act):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            act(process)
