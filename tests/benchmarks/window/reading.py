"""A conversation of 5,000 messages and 50 MB, and a diff of 100,000 lines, in the real window.

Alone: `tests/isolate python -m tests.benchmarks.window.reading`.
"""

import asyncio
import gc
import sys
import time

import psutil

from tests.benchmarks.table import Row, megabytes, milliseconds
from tests.benchmarks.window.holds import hold_row, in_the_window, longest_hold
from tests.support.scripted import Program, ScriptedSource
from unstick._core.model.events import SessionSeen, TurnStarted
from unstick._runtimes.demo import texts
from unstick._runtimes.demo.repos import changes_of
from unstick._runtimes.demo.scripts import long_diff

MESSAGES = 5000
ANSWER = f"{texts.INVOICE_ANSWER}\n\n" * 11  # 10 kB, with tables and code
OUTPUT = "tests/test_cart.py::test_rounding PASSED  [ 42%]\n" * 205


def _message(number):
    if number % 2:
        text = ANSWER * 100 if number == MESSAGES - 1 else f"Answer {number}. {ANSWER}"
        return {"id": str(number), "role": "agent", "text": text, "at": None}
    call = {"tool": "bash", "kind": "shell", "status": "done", "output": f"run {number}.\n{OUTPUT}"}
    return {"id": str(number), "role": "tool", "text": "pytest", "at": None} | call


class _Talkative(Program):
    async def conversation(self, session, before, limit):
        end = MESSAGES if before is None else int(before)
        start = max(0, end - limit)
        messages = list(map(_message, range(start, end)))
        return {"messages": messages, "earlier": str(start or "") or None, "todo": [], "note": ""}


class _Busy(ScriptedSource):
    """One file of 50,000 changed lines, and 2,500 of 20."""

    changes = None

    def staged_changes(self, session, directory):
        return self.changes

    def edit(self):
        sizes = {"src/huge.py": 50_000} | {f"src/part{n}.py": 20 for n in range(2500)}
        edits = [{"text": p, "diff": long_diff(n), "status": "done"} for p, n in sizes.items()]
        self.changes = changes_of("s", "/code/shop", edits)


async def _rows(home):
    from tests.support.qt import until
    from tests.support.window import supervised_window

    agent = _Talkative("scripted://a")
    agent.tell(SessionSeen("s", directory="/code/shop"), TurnStarted("s", time.time()))
    source, rows = _Busy({agent.url: agent}), []

    async def measure(name, act, done=lambda: True, *, opens=False):
        took, held = await longest_hold(act, done)
        if opens:
            rows.append(
                Row(f"Time to {name}", milliseconds(took), "none", took * 1000, "≤", 500, " ms")
            )
        rows.append(hold_row(f"to {name}", held))

    async with supervised_window(home, discover=True, sources=[source]) as person:
        workspace = person.window.workspace
        await until(lambda: person.tree.item("s"))
        await asyncio.sleep(2)  # the start is not what is measured
        gc.freeze()  # as `unstick` does once it has started
        memory = psutil.Process().memory_info().rss
        await measure(
            "open a conversation of 5,000 messages and 50 MB",
            lambda: workspace.read_all("s"),
            lambda: workspace.detail.conversation.reader.pieces,
            opens=True,
        )
        view = workspace.detail.conversation
        view.finder.field.setText("run 2.")
        await measure(
            "search it back to its start",
            lambda: (view.finder.begin(), person.press("Return")),
            lambda: view.reader.selected_text() == "run 2.",
        )
        grown = psutil.Process().memory_info().rss - memory
        measured = "Memory that reading all of it adds"
        rows.append(Row(measured, megabytes(grown), "its 50 MB", grown / 1e6, "≤", 40, " MB"))

        source.edit()
        changes = workspace.detail.changes
        await measure(
            "open a diff of 100,000 lines in 2,501 files",
            lambda: (changes.forget(), workspace.show_changes("s")),
            lambda: changes.reader.pieces,
            opens=True,
        )
        await measure("go to its end", changes.reader.scroll_to_end)
        changes.finder.field.setText("nowhere")
        await measure(
            "search all of it", lambda: (changes.finder.begin(), person.press("Shift+Return"))
        )
    return rows


def reading(lab=None):
    yield from in_the_window(_rows)


if __name__ == "__main__":
    sys.stdout.writelines(f"{row}\n" for row in reading())
