"""Work on a real agent while seeded faults strike it, a real `unstick watch`, or their connection.

Each round starts sessions that ask, subagents that hang and a healthy session, and strikes with
one fault. It then checks that Unstick's view is right again within one poll, and that all the
work comes to its proper end. `check_journal` has the last word.
"""

import asyncio
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, ExitStack

from tests.live.bed.script import Hang, Say, Shell, Subagent
from tests.live.faults.rigs import Rig
from tests.support.monitor import watching
from tests.support.waiting import eventually
from unstick._core.api.requests import ReloadConfig

CONFIG = """
enforce = true
limits = { subagent = 3, step = 20, grace = 2 }
notify = { desktop = false }
"""
RULE = '[[asks.rules]]\npermission = "bash"\npattern = "{}"\naction = "{}"\n'
ALLOWED = ("touch ok*", "./record *", "echo *")
PARKED, TWIN = "touch parked", "touch twin"  # asks that no rule decides


def config(*also_allowed, server=None):
    rules = [RULE.format(pattern, "allow") for pattern in (*ALLOWED, *also_allowed)]
    servers = f'[[servers]]\nurl = "{server}"\n' if server else ""
    return "".join([CONFIG, *rules, RULE.format("touch no*", "deny"), servers])


class Storm:
    def __init__(self, rig: Rig, seed):
        self.rig, self.agent, self.project = rig, rig.agent, rig.agent.project
        self.dice = random.Random(seed)
        self.rounds = 0
        self.parked = None  # the session whose ask is being left unanswered
        self._ever_parked = set()
        self._watching = AsyncExitStack()

    async def __aenter__(self):
        record = self.project / "record"
        record.write_text('#!/bin/sh\necho "$2" >> "$1"\n')
        record.chmod(0o755)
        await self._start_unstick()
        await self._park()  # alone, since an agent's first session sets up its home
        return self

    async def __aexit__(self, *error):
        await self._watching.aclose()

    async def _start_unstick(self):
        program = [sys.executable, "-m", "tests.live.faults.jumping"]
        run = watching(self.agent.unstick_home, *self.rig.flags, config=config(), program=program)
        self.m = await self._watching.enter_async_context(run)

    def _start(self, title, *moves, mode=None):
        return asyncio.to_thread(self.agent.start, *moves, title=title, mode=mode)

    async def _park(self):
        self.parked = await self._start("parked", Shell(PARKED))
        self._ever_parked.add(self.parked.id)
        await eventually(lambda: asyncio.to_thread(self.agent.is_asking, self.parked))

    async def round(self, fault, askers, asks_each, hung):
        self.rounds += 1
        if self.rig.relay:
            await self.m.server(health="connected")
        log = self.project / f"log{self.rounds}"
        allowed, runs, stuck = [], [], []
        for asker in range(askers):
            names = [f"{asker}-{n}" if self.dice.random() < 0.7 else None for n in range(asks_each)]
            allowed += filter(None, names)
            lines = [
                f"touch ok && ./record {log.name} {name}" if name else "touch no" for name in names
            ]
            runs.append(self._start("asker", *(_slowly(Shell(line)) for line in lines), Say()))
        for _ in range(hung):
            moves = Subagent(Hang(), title="hung"), Say()
            stuck.append(self._start("parent", *moves, mode=self.rig.parent_mode))
        steps = (_slowly(Shell(f"echo {n}")) for n in range(10))
        runs.append(self._start("healthy", *steps, Say()))
        started = await asyncio.gather(*runs, *stuck)

        await asyncio.sleep(self.dice.uniform(0, 1))
        killed = fault == "agent killed"  # which ends the work that it was running
        await self._strike(fault)
        gone = self.parked
        await self._park()
        if not killed:
            await asyncio.to_thread(self.agent.abort, gone)
        await asyncio.sleep(self.dice.uniform(2, 4))
        await self._heal(fault)
        await self._right_within_one_poll(fault)

        if not killed:
            for run in started:
                await self._played(run, fault)
        ids = {run.id for run in started}
        await self.m.until(lambda snapshot: not ids & _running(snapshot), timeout=120)
        assert "internal error" not in self.m.output, self.m.paths.log.read_text()[-20_000:]
        ran = log.read_text().split() if log.exists() else []
        assert len(ran) == len(set(ran)), f"{fault}: a command ran twice"
        assert not (self.project / "no").exists(), f"{fault}: a denied command ran"
        if killed:
            await self.m.session(gone.id, state="failed")
        else:
            assert sorted(ran) == sorted(allowed), f"{fault}: an ask was lost"
            for run in started[len(runs) :]:
                assert run.script.heard("<task_error>"), (fault, run.script.received[-900:])
            for run in (*started, gone):
                self.rig.retire(run)
        if fault == "two processes":
            await self._in_two_processes()

    async def _played(self, run, fault):
        def played(_):
            return run.script.played == len(run.script.moves)

        played.__doc__ = f"{fault}: the end of {run.id}"
        await self.m.until(played, timeout=120)

    async def _strike(self, fault):
        dice = random.Random(self.dice.random())
        match fault:
            case "Unstick killed":
                self.m.process.kill()
                await self._watching.aclose()
            case "Unstick frozen":
                self.m.process.send_signal(signal.SIGSTOP)
            case "agent killed":
                await asyncio.to_thread(self.agent.kill)
                await asyncio.to_thread(self.agent.launch)
            case "agent frozen":
                with self.agent.frozen():
                    await asyncio.sleep(dice.uniform(2, 4))
            case "clock forward":
                self.m.process.send_signal(signal.SIGUSR1)
            case "clock back":
                self.m.process.send_signal(signal.SIGUSR2)
            case "two processes":
                pass  # it needs this round's parked session
            case _:
                self.rig.strike(fault, dice)

    async def _heal(self, fault):
        self.rig.heal()
        if fault == "Unstick killed":
            await self._start_unstick()
        elif fault == "Unstick frozen":
            self.m.process.send_signal(signal.SIGCONT)

    async def _right_within_one_poll(self, fault):
        """Counted in polls, not seconds. One may have been under way as the fault ended."""
        polls = _Polls()

        def right(snapshot):
            """only the latest parked session is running and asking"""
            polls.note(snapshot)
            running = _running(snapshot) & self._ever_parked
            return [*running] == _asking(snapshot, PARKED) == [self.parked.id]

        await self.m.until(right, timeout=90)
        most = max(map(len, polls.values()), default=0)
        assert most <= 3, f"{fault}: wrong for {most - 1} polls"

    async def _in_two_processes(self):
        """A second process opens the parked session. Each ask stays until it is answered."""
        run, polls = self.parked, _Polls()
        commands = (TWIN, PARKED) if self.rig.shares_sessions else (PARKED,)

        def they_stay(snapshot):
            """the asks stay through a whole poll of each process"""
            assert all(_asking(snapshot, each) == [run.id] for each in commands), snapshot["asks"]
            assert [s["state"] for s in snapshot["sessions"] if s["id"] == run.id] == ["asking"]
            polls.note(snapshot)
            return all(len(polls[server]) > 2 for server in servers)

        with ExitStack() as stack:
            second = self.rig.second_process(run, Shell(TWIN))
            url = await asyncio.to_thread(stack.enter_context, second)
            await self._configure(server=url)
            servers = {(await self.m.ask(command=each))["server"] for each in commands}
            if url:
                servers.add((await self.m.server(url=url, health="connected"))["id"])
            assert len(servers) == 2
            await self.m.until(they_stay, timeout=90)

            for command in commands:
                assert not (self.project / "parked").exists()
                await self._allow(command, url)
            await self.m.session(run.id, running=False)
            await self._configure()
        self.rig.retire(run)
        await self._park()

    async def _allow(self, command, server):
        await self._configure(command, server=server)
        made = self.project / command.split()[1]
        await self.m.until(lambda snapshot: made.exists() and not _asking(snapshot, command))
        made.unlink()

    async def _configure(self, *also_allowed, server=None):
        self.m.paths.config.write_text(config(*also_allowed, server=server))
        await self.m.do(ReloadConfig())

    async def counts(self):
        entries = await self.m.backend.history(limit=100_000)
        return Counter(
            e["action"] for e in entries if e["action"] == "reply" or e["outcome"] == "done"
        )

    async def check_journal(self):
        pending = []

        async def settled():
            entries = await self.m.backend.history(limit=100_000)
            pending[:] = [entry for entry in entries if entry["outcome"] == "pending"]
            return not pending and entries

        entries = await eventually(settled, describe=lambda: f"no outcome for {pending}")
        decided = Counter(entry["ask_id"] for entry in entries if entry["action"] == "reply")
        assert [ask for ask, times in decided.items() if times > 1] == []
        cancels = [entry for entry in entries if entry["action"] == "cancel"]
        assert [entry for entry in cancels if not entry["title"].startswith("hung")] == []
        assert (
            max(Counter(e["session_id"] for e in cancels if e["outcome"] == "done").values()) == 1
        )
        return Counter((entry["action"], entry["outcome"]) for entry in entries)


class _Polls(defaultdict):
    """The times at which each server was seen to have been polled."""

    def __init__(self):
        super().__init__(set)

    def note(self, snapshot):
        for server in snapshot["servers"]:
            self[server["id"]] |= {server["checked_at"]} - {None}


def _running(snapshot):
    return {row["id"] for row in snapshot["sessions"] if row["running"]}


def _asking(snapshot, command):
    return [ask["session_id"] for ask in snapshot["asks"] if ask["command"] == command]


def _slowly(move):
    """Spread the moves over the round, so that the fault meets some of them."""
    return lambda: time.sleep(0.3) or move
