"""How long the report of a full journal holds the real window, in its thread's CPU time."""

import asyncio
import time
from contextlib import closing

from tests.benchmarks.window.holds import hold_row, in_the_window, longest_hold
from unstick._core.model.asks import Decision, Reply
from unstick._core.model.run import Run
from unstick._store.journal import KEEP_ENTRIES, Journal, Record
from unstick._store.paths import Paths

RUNS = 5_000


def fill(path):
    """A day with as many entries as are kept, half of them automatic."""
    began = time.time() - 80_000
    with closing(Journal(path)) as journal:
        for n in range(KEEP_ENTRIES):
            actor, command = ("rule", "window")[n % 2], f"make target-{n % 999}"
            record = Record(began + n * 0.7, "reply", actor, f"s{n % RUNS}", "A task", command)
            record.decision, record.outcome = Decision(Reply.ONCE, actor), "done"
            record.directory, record.permission, record.command = "/code/shop", "bash", command
            journal.save(record)
        for n in range(RUNS):
            at = began + n * 15
            run = Run(f"r{n}", f"s{n}", at, at, at, "/code/shop", f"Task {n}", outcome="finished")
            run.ended, run.cost, run.last_words = at + 600, 0.2, "All green. " * 20
            run.stretches = [
                (("working", "waiting_for_you")[k % 2], at + k * 60, at + k * 60 + 60)
                for k in range(10)
            ]
            journal.save_run(run)


async def _holds(home):
    from tests.support.window import supervised_window
    from unstick._ui import actions

    fill(Paths.under(home).journal)
    async with supervised_window(home) as person:
        window = person.window
        await asyncio.sleep(2)  # the start is not what is measured
        opening = await longest_hold(
            lambda: window.perform(actions.REPORT),
            lambda: window.report.runs.table.model().rowCount() == 2000,
        )
        view = window.report
        return {
            "opening a report of 2,000 runs over 100,000 entries": opening,
            "scrolling to its last run": await longest_hold(view.runs.table.scrollToBottom),
            "showing its 500 decisions": await longest_hold(
                lambda: view.tabs.setCurrentWidget(view.decided),
                lambda: view.decided.table.model().rowCount() == 500,
            ),
        }


def report_view(lab):
    for name, (_, held) in in_the_window(_holds).items():
        yield hold_row(name, held)
