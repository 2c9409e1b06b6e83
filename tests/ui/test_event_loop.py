import asyncio
import socket
from contextvars import ContextVar, copy_context

from PySide6.QtCore import QTimer

from tests.support.qt import loop_on, on_qt_loop, until
from unstick._ui.event_loop import EventLoop


def test_a_socket_is_watched_in_the_context_that_python_3_15_passes(qapp):
    name, seen = ContextVar("name", default="outer"), {}
    context = copy_context()
    context.run(name.set, "given")
    ours, theirs = socket.socketpair()

    def ready(what):
        seen[what] = name.get()
        if len(seen) == 2:
            loop.stop()

    with ours, theirs, EventLoop(qapp) as loop:
        theirs.send(b"x")
        loop._add_reader(ours.fileno(), ready, "read", context=context)
        loop._add_writer(ours.fileno(), ready, "write", context=context)
        loop.run_forever()
    assert seen == {"read": "given", "write": "given"}


def test_delays_end_in_order_and_never_early_and_cancelled_ones_do_not_run(qapp):
    async def ended():
        began, seen, last = loop.time(), [], asyncio.Event()

        def end(delay):
            seen.append((delay, loop.time() >= began + delay))

        loop.call_later(90 * 86_400, end, "never")
        loop.call_at(began + 0.4, last.set)
        for delay in (0.3, 0.1, 0.2):
            loop.call_at(began + delay, end, delay)
            loop.call_at(began + delay - 0.05, end, "cancelled").cancel()
        await last.wait()
        return seen

    with loop_on(qapp) as loop:
        assert loop.run_until_complete(ended()) == [(0.1, True), (0.2, True), (0.3, True)]


@on_qt_loop
async def test_a_task_that_never_waits_starves_neither_the_window_nor_a_socket(qapp):
    seen, loop = set(), asyncio.get_running_loop()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.send(b"x")
        loop.add_reader(ours, seen.add, "socket")
        loop.call_later(0.01, seen.add, "delay")
        QTimer.singleShot(10, qapp, lambda: seen.add("window"))
        give_up = loop.time() + 30
        while len(seen) < 3 and loop.time() < give_up:
            await asyncio.sleep(0)
        assert loop.remove_reader(ours)
    assert seen == {"socket", "delay", "window"}


@on_qt_loop
async def test_a_descriptor_that_is_used_again_wakes_only_its_new_owner():
    loop, seen, descriptors = asyncio.get_running_loop(), [], set()
    for name in ("first", "second"):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            descriptors.add(ours.fileno())
            loop.add_reader(ours, lambda name=name, ours=ours: seen.append((name, ours.recv(9))))
            theirs.send(b"x")
            await until(lambda name=name: (name, b"x") in seen)
            assert loop.remove_reader(ours) and not loop.remove_reader(ours)
            theirs.send(b"unheard")
            await asyncio.sleep(0.05)
    assert len(descriptors) == 1
    assert seen == [("first", b"x"), ("second", b"x")]
