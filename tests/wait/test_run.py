import asyncio
import socket
import threading
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import looptime
import pytest

from unstick._wait.arguments import parse_arguments
from unstick._wait.conditions import Condition, Look
from unstick._wait.messages import Caller
from unstick._wait.run import Ending, Wait
from unstick._wait.supervisor_client import keep_in_touch


def wait(limit=3600, **given):
    """The limit is how these tests get a cap of under a second."""
    return Wait(parse_arguments({"seconds": 3600, "reason": "a test", **given}), limit)


class Silent:
    """A server that takes a request and never answers."""

    def __init__(self, listener):
        self._listener, self.connection = listener, None
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"

    async def asked(self):
        loop = asyncio.get_running_loop()
        self.connection, _ = await loop.sock_accept(self._listener)
        await loop.sock_recv(self.connection, 4096)


@pytest.fixture
def silent(monkeypatch):
    monkeypatch.setattr("unstick._wait.conditions._REQUEST_SECONDS", None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield (server := Silent(listener))
        server.connection.close()


@pytest.fixture
def at_once(monkeypatch):
    """Runs a wait under a clock that skips ahead."""
    with asyncio.Runner(loop_factory=looptime.new_event_loop) as runner:
        clock = SimpleNamespace(monotonic=runner.get_loop().time)
        monkeypatch.setattr("unstick._wait.run.time", clock)
        yield runner.run


def test_a_fixed_delay_is_met_at_its_cap(at_once):
    result = at_once(wait(seconds=90).run())
    assert result.outcome is Ending.MET
    assert str(result) == "Met after 90.0s: the delay is over."


async def test_a_server_that_never_answers_cannot_hold_a_wait(silent, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("unstick._wait.run.time", clock)

    async def let_time_run_out(running):
        await silent.asked()
        clock.monotonic = lambda: 1

    result = await wait(limit=0.1, until_url=silent.url).run(let_time_run_out)
    assert (result.outcome, result.detail) == (Ending.TIMED_OUT, f"{silent.url[7:]}: no answer")


async def test_a_look_that_blocks_cannot_hold_a_wait(monkeypatch):
    running = wait(limit=0.2, until_file="on-a-dead-mount")
    mount = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "stat", lambda _: mount.wait())
        result = await running.run()
    mount.set()
    assert result.outcome is Ending.TIMED_OUT


async def test_a_soft_cancel_is_heard_while_a_look_hangs(tmp_path, silent):
    async def cancel(running):
        await silent.asked()
        (tmp_path / "stop").touch()

    given = {"cancel_if_file": str(tmp_path / "stop"), "poll_interval_ms": 100}
    result = await wait(until_url=silent.url, **given).run(cancel)
    assert (result.outcome, result.detail) == (Ending.SOFT_CANCELLED, "stop exists")


def test_there_is_a_last_look_however_long_the_interval(at_once):
    class Late(Condition):
        async def look(self):
            return Look(met=running.elapsed > 29)

    given = {"seconds": 30, "reason": "a test", "until_file": "late", "poll_interval_ms": 60_000}
    running = Wait(parse_arguments(given), 3600, lambda *_: Late())
    assert at_once(running.run()).outcome is Ending.MET


def test_an_extension_stops_at_the_limit_and_never_shortens(at_once):
    async def extend(running):
        running.extend_to(500)
        running.extend_to(1)

    result = at_once(wait(limit=2, seconds=1).run(extend))
    assert result.elapsed_s == 2
    assert str(result).endswith("A person extended the wait by 1s.")


async def test_a_delay_cut_short_by_the_limit_is_not_called_met():
    assert (await wait(limit=0.1).run()).outcome is Ending.TIMED_OUT


async def test_an_abort_leaves_no_task(tmp_path, silent):
    before = asyncio.all_tasks()
    link = partial(keep_in_touch, tmp_path / "none.sock", Caller())
    task = asyncio.create_task(wait(until_url=silent.url, cancel_if_file="never").run(link))
    await silent.asked()
    task.cancel()
    await asyncio.wait([task])
    assert asyncio.all_tasks() == before


@pytest.mark.parametrize("supervisor", ["absent", "killed", "frozen"])
async def test_a_wait_does_not_depend_on_the_supervisor(tmp_path, monkeypatch, supervisor):
    monkeypatch.setattr("unstick._wait.supervisor_client._ANSWER_WITHIN", None)
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as control:
        if supervisor != "absent":
            control.bind("control.sock")
        if supervisor == "frozen":
            control.listen()
        result = await wait(limit=0.3).run(partial(keep_in_touch, Path("control.sock"), Caller()))
    assert result.outcome is Ending.TIMED_OUT
