"""Work on a real server while seeded faults strike between it and a real `unstick watch`.

Each round starts sessions that ask, subagents that hang and a healthy session, and strikes with
one fault. It then checks that Unstick's view is right again within one reconcile, and that all
the work comes to its proper end. `check_journal` has the last word.
"""

import asyncio
import random
import signal
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack

from tests.live.bed.relay import Fault
from tests.live.bed.script import Hang, Say, Shell, Subagent
from tests.support.monitor import watching
from tests.support.waiting import eventually

CONFIG = """
enforce = true
limits = { subagent = 3, step = 20, grace = 2 }
notify = { desktop = false }
[asks]
rules = [
  { permission = "bash", pattern = "touch ok*", action = "allow" },
  { permission = "bash", pattern = "echo *", action = "allow" },
  { permission = "bash", pattern = "touch no*", action = "deny" },
]
"""
FAULTS = (
    "cut mid-event",
    "events dropped",
    "events repeated",
    "events delayed",
    "heartbeats only",
    "500s",
    "HTML",
    "no answer",
    "answers lost",
    "Unstick killed",
    "server killed",
    "clock forward",
    "clock back",
)


class Storm:
    def __init__(self, agent, relay, root, seed):
        self.agent, self.relay, self.root = agent, relay, root
        self.dice = random.Random(seed)
        self.rounds = 0
        self.parked = None
        self._watching = AsyncExitStack()

    async def __aenter__(self):
        await self._start_unstick()
        return self

    async def __aexit__(self, *error):
        await self._watching.aclose()

    async def _start_unstick(self):
        program = [sys.executable, "-m", "tests.live.faults.jumping"]
        flags = ("--no-discover", "--server", self.relay.url)
        run = watching(self.root / "unstick", *flags, config=CONFIG, program=program)
        self.m = await self._watching.enter_async_context(run)

    def _start(self, title, *moves):
        directory = self.root / "project"
        return asyncio.to_thread(self.agent.start, *moves, directory=directory, title=title)

    async def round(self, fault, askers, asks_each, hung):
        self.rounds += 1
        await self.m.server(health="connected")
        log = self.root / "project" / f"log{self.rounds}"
        allowed, runs, stuck = [], [], []
        for asker in range(askers):
            names = [f"{asker}-{n}" if self.dice.random() < 0.7 else None for n in range(asks_each)]
            allowed += filter(None, names)
            lines = [
                f"touch ok && echo {name} >> {log.name}" if name else "touch no" for name in names
            ]
            runs.append(self._start("asker", *(_slowly(Shell(line)) for line in lines)))
        for _ in range(hung):
            stuck.append(self._start("parent", Subagent(Hang(), title="hung"), Say()))
        runs.append(self._start("healthy", *(_slowly(Shell(f"echo {n}")) for n in range(10))))
        started = await asyncio.gather(*runs, *stuck)

        await asyncio.sleep(self.dice.uniform(0, 1))
        await self._strike(fault)
        gone, self.parked = self.parked, await self._start("parked", Shell("touch parked"))
        if gone:
            await asyncio.to_thread(self.agent.abort, gone)
        await eventually(lambda: asyncio.to_thread(self.agent.is_asking, self.parked))
        await asyncio.sleep(self.dice.uniform(2, 4))
        self.relay.heal()
        if fault == "Unstick killed":
            await self._start_unstick()
        await self._right_within_one_reconcile(fault)

        for run in started:
            await self.m.session(run.id, running=False, timeout=120)
        assert "internal error" not in self.m.output, self.m.paths.log.read_text()[-20_000:]
        ran = log.read_text().split() if log.exists() else []
        assert len(ran) == len(set(ran)), f"{fault}: a command ran twice"
        assert not (self.root / "project" / "no").exists(), f"{fault}: a denied command ran"
        if fault != "server killed":  # which ends the work that it was running
            assert sorted(ran) == sorted(allowed), f"{fault}: an ask was lost"
            assert all(run.script.heard("<task_error>") for run in started[len(runs) :]), fault

    async def _strike(self, fault):
        relay, dice = self.relay, random.Random(self.dice.random())

        def cut(event):
            if dice.random() < 0.9:
                return event
            relay.cut_streams()
            return event[: len(event) // 2]

        rewrites = {
            "cut mid-event": cut,
            "events dropped": lambda event: event * (dice.random() < 0.6 or b"server." in event),
            "events repeated": lambda event: event * dice.randint(1, 3),
            "events delayed": lambda event: time.sleep(dice.uniform(0, 0.1)) or event,
        }
        failures = {
            "500s": Fault.ERROR,
            "HTML": Fault.HTML,
            "no answer": Fault.SILENCE,
            "answers lost": Fault.DROP_ANSWER,
        }
        if fault in rewrites:
            relay.rewrite_event = rewrites[fault]
        elif fault in failures:
            relay.fail("", failures[fault])
            if dice.random() < 0.5:
                relay.cut_streams()
        elif fault == "heartbeats only":
            relay.heartbeats_only = True
        elif fault == "Unstick killed":
            self.m.process.kill()
            await self._watching.aclose()
        elif fault == "server killed":
            await asyncio.to_thread(self.agent.kill)
            await asyncio.to_thread(self.agent.launch)
        else:
            self.m.process.send_signal(
                signal.SIGUSR1 if fault == "clock forward" else signal.SIGUSR2
            )

    async def _right_within_one_reconcile(self, fault):
        """Counted in readings, not seconds. One may have been under way as the fault ended."""
        readings = set()

        def right(snapshot):
            readings.add(snapshot["servers"][0]["checked_at"])
            running = [
                s["id"] for s in snapshot["sessions"] if s["title"] == "parked" and s["running"]
            ]
            asking = [a["session_id"] for a in snapshot["asks"] if a["command"] == "touch parked"]
            return running == asking == [self.parked.id]

        await self.m.until(right, timeout=90)
        assert len(readings - {None}) <= 3, f"{fault}: wrong for {len(readings) - 1} readings"

    async def counts(self):
        entries = await self.m.backend.history(limit=100_000)
        return Counter(
            e["action"] for e in entries if e["action"] == "reply" or e["outcome"] == "done"
        )

    async def check_journal(self):
        async def settled():
            entries = await self.m.backend.history(limit=100_000)
            return all(entry["outcome"] != "pending" for entry in entries) and entries

        entries = await eventually(settled)
        decided = Counter(entry["ask_id"] for entry in entries if entry["action"] == "reply")
        assert [ask for ask, times in decided.items() if times > 1] == []
        cancels = [entry for entry in entries if entry["action"] == "cancel"]
        assert [entry for entry in cancels if not entry["title"].startswith("hung")] == []
        assert (
            max(Counter(e["session_id"] for e in cancels if e["outcome"] == "done").values()) == 1
        )
        return Counter((entry["action"], entry["outcome"]) for entry in entries)


def _slowly(move):
    """Spread the moves over the round, so that the fault meets some of them."""
    return lambda: time.sleep(0.3) or move
