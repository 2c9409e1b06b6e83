"""How long the report of a full journal holds the real window, in its thread's CPU time."""

import asyncio

from tests.benchmarks.full_journal import fill
from tests.benchmarks.window.holds import hold_row, in_the_window, longest_hold
from unstick._store.paths import Paths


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
