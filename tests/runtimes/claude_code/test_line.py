import asyncio
import os
import stat

import psutil
import pytest

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._adapters.reporting import reporter
from unstick._adapters.reporting.orders import Cancel
from unstick._runtimes.claude_code import line as module
from unstick._runtimes.claude_code.line import Line
from unstick._runtimes.claude_code.relay import decision_left
from unstick._runtimes.claude_code.source import ClaudeCodeSource
from unstick._runtimes.claude_code.wire import Request, Settle
from unstick._store.paths import Paths

THEN = 1.8e9
OUTDATED = {"protocol": 2, "version": "2.1.358", "whole": True, "loops": [], "results": []}


def report(**changes):
    head = {"protocol": 1, "instance": "i", "label": "Claude Code"}
    return head | {"whole": True, "sessions": [{"id": "root"}]} | changes


@pytest.fixture
def line():
    return Line(psutil.Process())


def test_a_restarted_unstick_asks_for_the_whole_state(line):
    assert line.receive(report(whole=False)).resend
    assert not line.sessions


@pytest.mark.parametrize("body", [None, OUTDATED, OUTDATED | {"protocol": 1}, report(more=1)])
def test_a_report_that_cannot_be_read_is_refused_which_releases_the_plugin(line, body):
    line.receive(report())
    assert list(line.sessions) == ["root"]

    with pytest.raises(RefusedError):
        line.receive(body)

    assert line.unreadable
    assert not line.sessions


async def test_reports_are_refused_with_a_reason_while_nothing_looks_for_agents(tmp_path):
    with pytest.raises(RefusedError, match="--no-discover"):
        await ClaudeCodeSource(Paths.under(tmp_path)).receive("report", report(), os.getpid())


async def test_the_plugins_refusal_is_passed_on(line):
    ordering = asyncio.ensure_future(line.order(Cancel("root", "")))
    (order,) = await line.poll()

    line.receive(report(results=[{"order": order["id"], "error": "no such task"}]))

    with pytest.raises(RefusedError, match="no such task"):
        await ordering


async def test_no_poll_keeps_a_finished_headless_run_from_exiting(line, monkeypatch):
    monkeypatch.setattr(module, "HEADLESS_POLL_HELD", 3600)
    line.receive(report(interactive=False, sessions=[{"id": "root", "turn": {"started": THEN}}]))
    poll = asyncio.ensure_future(line.poll())
    assert not (await asyncio.wait([poll], timeout=0.05))[0]

    finished = {"id": "root", "turn": {"started": THEN, "ended": THEN + 1}}
    line.receive(report(interactive=False, sessions=[finished]))

    async with asyncio.timeout(20):
        assert await poll == await line.poll() == []


async def test_an_order_that_timed_out_is_not_handed_over_later(line, monkeypatch):
    monkeypatch.setattr(reporter, "ORDER_WITHIN", 0.01)

    with pytest.raises(RuntimeFaultError, match="does not answer"):
        await line.order(Cancel("root", ""))

    assert await line.poll() == []


def test_a_decision_for_the_hook_is_this_users_alone_and_is_withdrawn(tmp_path):
    request = Request("ask", "Bash", THEN, hook=str(tmp_path / "7.8"))

    with decision_left(request, Settle("ask", {"behavior": "allow"})):
        assert stat.S_IMODE((tmp_path / "7.8.decision").stat().st_mode) == 0o600

    assert not list(tmp_path.iterdir())
