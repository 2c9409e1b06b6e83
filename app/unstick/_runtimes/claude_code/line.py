"""The line to the plugin in one process, which may be silent, outdated or turned off."""

import asyncio
import time
from typing import Any

import psutil

from unstick._adapters.interface import RefusedError
from unstick._adapters.reporting.ids import Ids
from unstick._adapters.reporting.reporter import POLL_HELD, Reporter
from unstick._adapters.reporting.reports import NEWEST, Receipt
from unstick._adapters.reporting.source import read_body
from unstick._core.model.abilities import Ability
from unstick._runtimes.claude_code.hosts import is_hosted
from unstick._runtimes.claude_code.manifest import CLAUDE_CODE
from unstick._runtimes.claude_code.start_hook import hook_phase
from unstick._runtimes.claude_code.team import teammate_of
from unstick._runtimes.claude_code.wire import Loop, Report

HEADLESS_POLL_HELD = 1.0
HOSTED_POLL_HELD = 2.0  # the plugin gives a poll up after three seconds
HOST_ENDS_IT_WITHIN = 5.0  # of a turn's end, if that was its only prompt


class Line(Reporter[Loop]):
    silence = "it may be suspended, or its plugin turned off"
    head: Report

    def __init__(self, process: psutil.Process) -> None:
        unheard = Report(CLAUDE_CODE.label, protocol=NEWEST, instance="")
        super().__init__(process, Ids("", keep_from=0), unheard)
        self.heard = asyncio.Event()
        self.unreadable = False  # the plugin is another Unstick's
        self.hosted = is_hosted(process)
        self.in_sight = True  # false: its terminal is one that nobody is shown
        self.teammate = teammate_of(process)
        self.titles: dict[str, str] = {}  # Claude Code's own, which no plugin is told

    def receive(self, body: object) -> Receipt:
        """The plugin holds hidden asks only while its reports are taken."""
        self.heard.set()
        try:
            report = read_body(body, Report)
        except RefusedError:
            self.sessions, self.complete, self.unreadable = {}, False, True
            raise
        self.unreadable = False
        if report.unloaded:
            self.sessions, self.complete = {}, False
            raise RefusedError("the plugin is turned off")
        if self.hosted:
            report.abilities |= {Ability.RETRY}
        for loop in report.sessions:
            self._add_to(loop)
        receipt = self.take(report, report.sessions)
        if not self._poll_held():
            self._ordered.set()
        return receipt

    async def poll(self) -> list[dict[str, Any]]:
        return await self.next_orders(self._poll_held())

    def _add_to(self, loop: Loop) -> None:
        """Add what can be seen only from outside the process."""
        if self.teammate and not loop.parent:
            loop.parent, loop.title = self.teammate
            loop.background, loop.attended = True, False
        if not self.in_sight:
            loop.clients = []
        loop.title = self.titles.get(loop.id, loop.title)
        if loop.unexplained and loop.phase:
            loop.phase = hook_phase(self.process, loop.phase.at) or loop.phase

    def _poll_held(self) -> float:
        """`claude -p` does not exit while a poll is open, so none is held once its work is over."""
        if not self.complete:
            return HEADLESS_POLL_HELD
        if self.head.interactive:
            return POLL_HELD
        if any(loop.running for loop in self.sessions.values()):
            return HEADLESS_POLL_HELD
        ends = [loop.turn.ended or 0 for loop in self.sessions.values() if loop.turn]
        stays = self.hosted and time.time() - max(ends, default=0) > HOST_ENDS_IT_WITHIN
        return HOSTED_POLL_HELD if stays and not self.head.leaving else 0
