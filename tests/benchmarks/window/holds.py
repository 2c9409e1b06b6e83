"""How long something holds the real window, in its thread's CPU time."""

import asyncio
import os
import tempfile
import time
from pathlib import Path

from tests.benchmarks.table import Row, milliseconds
from tests.support.qt import loop_on


def in_the_window(work):
    """Run `work(home)` on Qt's loop."""
    from PySide6.QtWidgets import QApplication

    from unstick._ui.widgets import theme

    app = QApplication.instance() or QApplication(
        ["benchmark", *([] if os.environ.get("DISPLAY") else ["-platform", "offscreen"])]
    )
    theme.follow_system(app)
    with tempfile.TemporaryDirectory() as home, loop_on(app) as loop:
        return loop.run_until_complete(work(Path(home)))


async def longest_hold(act, done=lambda: True):
    """The time until `done`, and the most CPU time between two turns until that is painted."""
    longest, turns_left, took = 0.0, 20, 0.0
    began, before = time.monotonic(), time.thread_time()
    act()
    async with asyncio.timeout(120):
        while turns_left:
            await asyncio.sleep(0)
            longest, before = max(longest, time.thread_time() - before), time.thread_time()
            if took or done():
                took, turns_left = took or time.monotonic() - began, turns_left - 1
                await asyncio.sleep(0.002)
    return took, longest


def hold_row(doing, held):
    title = f"Longest hold of the window (CPU time), {doing}"
    return Row(title, milliseconds(held), "none", held * 1000, "≤", 100, " ms")
