"""What must not be stored, and what must not be granted."""

import asyncio
import logging

import pytest

from tests.support.scripted import in_virtual_time, now
from unstick._adapters.ask_builders import question_ask
from unstick._adapters.interface import RuntimeFaultError
from unstick._cli.start_supervisor import _logging_to
from unstick._core.api import requests as r
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.asks import Question, Reply
from unstick._store.paths import Paths

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
CURL = f'curl -H "Authorization: Bearer {TOKEN}" https://api.example.com'
RESERVED = "your administrator requires a person to approve this"


def stored(night):
    return b"".join(file.read_bytes() for file in night.home.rglob("journal.sqlite3*"))


@in_virtual_time
async def test_no_secret_reaches_the_journal_and_the_agent_gets_the_real_text(night):
    m = await night.watch()
    night.agent.start("s", title=f"Deploy with {TOKEN}")
    night.agent.ask("s", "a", CURL)
    assert (await m.ask(id="a"))["command"] == CURL
    await m.do(r.ReplyToAsk("a", "reject", f"use {TOKEN}2"))
    night.agent.finish("s", f"I used {TOKEN}.", e.Outcome.FAILED, error=f"401 for {TOKEN}")
    await m.session("s", state="failed")

    assert f"{TOKEN}2" in night.agent.given(orders.Deliver)[0].decision.message
    [(detail, command)] = await night.journal("detail", "command")
    assert "Authorization: Bearer [masked]" in detail
    assert command == ""  # no rule can be made from it
    assert await night.runs("title") == [("Deploy with [masked]",)]
    assert b"[masked]" in stored(night) and TOKEN.encode() not in stored(night)


@in_virtual_time
async def test_a_masked_answer_is_not_delivered_after_a_restart(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.tell(e.AskRaised(question_ask("q", "s", [Question("Which token?")], at=now())))
    await m.ask(id="q")
    night.agent.script = [RuntimeFaultError("timed out")] * 5
    assert not (await m.backend.submit(r.AnswerAsk("q", ((TOKEN,),)), "window")).done
    await night.stop()
    night.agent.script, night.agent.orders = [], []

    m = await night.watch()
    await asyncio.sleep(30)

    assert (night.agent.orders, (await m.ask(id="q"))["decision"]) == ([], None)
    assert TOKEN.encode() not in stored(night)


def test_the_log_is_masked_with_its_tracebacks(tmp_path):
    paths = Paths.under(tmp_path)
    with _logging_to(paths):
        logging.getLogger("unstick").info("ran %s", CURL, exc_info=ValueError(TOKEN))
    assert paths.log.read_text().count("[masked]") == 2
    assert TOKEN not in paths.log.read_text()


@pytest.mark.parametrize(
    "config",
    ['policy = "allow"', 'rules = [{ permission = "*", pattern = "*", action = "allow" }]'],
)
@in_virtual_time
async def test_a_reserved_ask_is_allowed_only_once_and_only_by_a_person(night, config):
    m = await night.watch(f"[asks]\n{config}")
    night.agent.start("s")
    night.agent.ask("s", "a", "git push", always=("git push *",), reserved=RESERVED)
    await asyncio.sleep(30)
    ask = await m.ask(id="a")
    assert (ask["always"], ask["reserved"], night.agent.orders) == ([], RESERVED, [])
    assert not (await m.backend.submit(r.ReplyToAsk("a", "always"), "window")).done
    await m.do(r.ReplyToAsk("a", "once"))


@in_virtual_time
async def test_a_reserved_ask_is_rejected_while_away_and_the_journal_says_why(night):
    rules = 'rules = [{ permission = "bash", pattern = "git *", action = "allow" }]'
    m = await night.watch(f'[asks]\npolicy = "deny"\n{rules}')
    night.agent.start("s")
    night.agent.ask("s", "a", "git push", reserved=RESERVED)
    entry = await m.entry(outcome="done")
    assert (entry["reply"], RESERVED in entry["detail"]) == (Reply.REJECT, True)
