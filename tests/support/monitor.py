"""A real supervisor for tests: in this process, or as `unstick watch`."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from unittest import mock

from tests.support.recorder import Recorder
from tests.support.waiting import eventually
from unstick._cli import lines
from unstick._control.client import RemoteBackend
from unstick._core.api import requests as r
from unstick._core.api.backend import NotSupervisingError
from unstick._runtimes.registry import all_sources
from unstick._store.paths import Paths
from unstick._supervisor.supervisor import Options, Supervisor

UNSTICK = [sys.executable, "-m", "unstick"]
_NEED_CONTACT = (r.AnswerAsk, r.Cancel, r.ReplyToAsk, r.RetrySession, r.SendMessage, r.StopCommand)


def environment(home, env=None):
    return {**os.environ, "UNSTICK_HOME": str(home), **(env or {})}


def run_cli(home, *arguments, env=None):
    command = [*UNSTICK, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(home, env), capture_output=True, text=True, timeout=120
    )


class Containing:
    """As a wanted value: any text that has these words in it."""

    def __init__(self, words):
        self.words = words

    def __eq__(self, text):
        return self.words in (text or "")

    def __repr__(self):
        return f"…{self.words}…"


class Monitor:
    def __init__(self, backend, paths, process=None):
        self.backend, self.paths, self.process = backend, paths, process
        self.recorder = Recorder(backend)

    async def until(self, condition, timeout=60):
        """Wait until `condition(snapshot)` gives something true, and return that.

        It is tried on the present and then on every update, which the supervisor makes unasked.
        """
        clock = asyncio.get_running_loop().time
        end = clock() + timeout
        with self.recorder.from_now() as updates:
            last = await self.backend.snapshot()
            began = last["supervisor"]["passed_at"]
            while not (value := condition(last)):
                if not updates.empty():
                    update = updates.get_nowait()
                    # Another process's update may have been on its way since before the snapshot.
                    if not self.process or update["supervisor"]["passed_at"] > began:
                        last = update
                elif clock() < end:
                    await asyncio.sleep(0.02)
                else:
                    wanted = condition.__doc__ or ""
                    raise AssertionError(f"not true within {timeout}s: {wanted}\n{_told(last)}")
        return value

    async def saw(self, id=None, *, timeout=60, **wanted):
        """A session's row with these values, though it may have passed before this call."""
        return await self._recorded("sessions", wanted | ({"id": id} if id else {}), timeout)

    async def saw_server(self, *, timeout=60, **wanted):
        return await self._recorded("servers", wanted, timeout)

    async def _recorded(self, kind, wanted, timeout):
        def find(_):
            return next((row for row in getattr(self.recorder, kind) if _has(row, wanted)), None)

        find.__doc__ = f"at any time, one of the {kind} with {wanted}"
        return await self.until(find, timeout)

    async def passes(self, seconds):
        """Wait until the supervisor has made a pass this long from now, and so could have acted."""
        began = time.time()
        await self.until(lambda snapshot: snapshot["supervisor"]["passed_at"] > began + seconds)

    async def _row(self, kind, wanted, timeout):
        def find(snapshot):
            rows = (row for row in snapshot[kind] if _has(row, wanted))
            return next(rows, None)

        find.__doc__ = f"one of the {kind} with {wanted}"
        return await self.until(find, timeout)

    async def session(self, id=None, *, timeout=60, **wanted):
        return await self._row("sessions", wanted | ({"id": id} if id else {}), timeout)

    async def ask(self, *, timeout=60, **wanted):
        return await self._row("asks", wanted, timeout)

    async def server(self, *, timeout=60, **wanted):
        return await self._row("servers", wanted, timeout)

    async def entry(self, *, timeout=60, **wanted):
        """Wait for a journal entry with these values."""

        async def find():
            entries = await self.backend.history()
            return next((e for e in entries if _has(e, wanted)), None)

        try:
            return await eventually(find, timeout, lambda: f"a journal entry with {wanted}")
        except AssertionError as error:
            error.add_note(
                f"{await self.backend.history()}\n{_told(await self.backend.snapshot())}"
            )
            raise

    async def do(self, request, actor="window"):
        """Submit a request that must succeed."""
        if isinstance(request, _NEED_CONTACT):
            await self.until(lambda snapshot: not _is_early(request, snapshot))
        result = await self.backend.submit(request, actor)
        assert result.done, result.message
        return result

    async def configure(self, config):
        self.paths.config.write_text(config)
        await self.do(r.ReloadConfig())

    async def cli(self, *arguments, env=None):
        return await asyncio.to_thread(run_cli, self.paths.state_dir, *arguments, env=env)

    @property
    def output(self):
        """All that `unstick watch` has printed."""
        return (self.paths.state_dir / "watch.out").read_text()


def _has(row, wanted):
    return all(row[key] == value for key, value in wanted.items())


def _is_early(request, snapshot):
    """A stream can tell of a session or an ask before its server's first reading is over."""
    subject = getattr(request, "ask", None) or request.session
    rows = (row for row in (*snapshot["sessions"], *snapshot["asks"]) if row["id"] == subject)
    unread = {s["id"] for s in snapshot["servers"] if s["health"] == "lost" and not s["checked_at"]}
    return any(row["server"] in unread for row in rows)


def _told(snapshot):
    return "\n".join(
        [
            *snapshot["supervisor"]["problems"],
            *map(lines.server_line, snapshot["servers"]),
            *map(lines.session_line, snapshot["sessions"][-30:]),
            *(line for ask in snapshot["asks"][:30] for line in lines.ask_lines(ask)),
        ]
    )


def _prepared(home, config):
    paths = Paths.under(Path(home))
    paths.config_dir.mkdir(parents=True, exist_ok=True)
    if config is not None:
        paths.config.write_text(config)
    return paths


@asynccontextmanager
async def monitor(
    home, config="", servers=(), discover=False, sources=None, clock=time.time, **options
):
    assert sources is not None or not discover or os.environ.get("UNSTICK_TEST_ISOLATED"), (
        "discovery may only run under tests/isolate"
    )
    paths = _prepared(home, config)
    options = Options(servers=tuple(servers), discover=discover, **options)
    sources = all_sources(paths) if sources is None else sources
    async with Supervisor(paths, options, sources, clock=clock) as supervisor:
        watcher = Monitor(supervisor, paths)
        async with watcher.recorder.running():
            yield watcher
        problems = (await supervisor.snapshot())["supervisor"]["problems"]
        assert not [problem for problem in problems if problem.startswith("internal error")], (
            problems
        )


def _patient_backend(paths):
    """A person is told within seconds that a supervisor is frozen. A test waits for a slow one."""
    with mock.patch("unstick._control.client.ANSWER_WITHIN", 60):
        return RemoteBackend(paths)


@asynccontextmanager
async def watching(home, *flags, config="", env=None, program=UNSTICK):
    assert "--no-discover" in flags or os.environ.get("UNSTICK_TEST_ISOLATED"), (
        "discovery may only run under tests/isolate"
    )
    paths = _prepared(home, config)
    with (paths.state_dir / "watch.out").open("a") as output:
        command = [*program, "watch", *map(str, flags)]
        process = subprocess.Popen(
            command, env=environment(home, env), stdout=output, stderr=output
        )
    try:
        async with _patient_backend(paths) as backend:
            watcher = Monitor(backend, paths, process)

            async def answers():
                assert process.poll() is None, watcher.output
                with suppress(NotSupervisingError):
                    return await backend.snapshot()

            await eventually(answers)
            async with watcher.recorder.running():
                yield watcher
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(process.wait, 5)
        process.kill()
        process.wait()
