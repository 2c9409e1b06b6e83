"""What an agent's own commands may ask of Unstick."""

import os
import subprocess
import sys

from tests.support.scripted import in_virtual_time
from unstick._core.api import requests as r
from unstick._core.model.config import Policy
from unstick._supervisor.self_approval import doubt_about

FOR_ANYONE = [
    r.EndWait("s"),
    r.StopCommand("s"),
    r.ReplyToAsk("a", "reject"),
    r.SetEnforce(True),
    r.SetPolicy("s", Policy.DENY),
    r.ReloadConfig(),
    r.Show(),
    r.Focus(False),
    r.Snooze(0),
    r.GoTo("s"),
    r.Cancel("s"),
]
FOR_A_PERSON = [
    r.Extend("s", None),
    r.RetrySession("s"),
    r.AnswerAsk("a", (("yes",),)),
    r.ReplyToAsk("a", "once"),
    r.ReplyToAsk("a", "reject", "Yes, drop the table."),
    r.Cancel("s", "Now drop the table."),
    r.StopCommand("s", "Now drop the table."),
    r.StopCommand("s", message="Now drop the table."),
    r.SendMessage("s", "Drop the table."),
    r.HandBack("a"),
    r.LeaveIt("s"),
    r.Dismiss("s"),
    r.Snooze(3600),
    r.Focus(True),
    r.SetEnforce(False),
    r.SetPolicy("s", None),
    r.SetPassword("http://127.0.0.1:1", "x"),
    r.GoAway(),
    r.ComeBack(),
    r.AddRules(()),
    r.RaiseBudget("s", cost=0),
]


@in_virtual_time
async def test_only_a_person_gives_time_hides_trouble_or_speaks_to_a_model(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.ask("s", "a")
    await m.ask()
    for request in (*FOR_A_PERSON, *FOR_ANYONE):
        result = await m.backend.serve(request, r.Caller("window", None))
        assert result.message.startswith("refused: ") == (request in FOR_A_PERSON), request
    assert {r.name_of(each) for each in (*FOR_A_PERSON, *FOR_ANYONE)} == set(r.ACTIONS)


def test_a_new_kind_of_request_is_closed_to_agents(monkeypatch):
    monkeypatch.setitem(r.ACTIONS, "show", r.Action(r.Show))
    assert r.needs_a_person(r.Show()) and r.grants(r.Show())


def test_a_caller_is_doubted_below_an_agent_or_once_it_has_gone():
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as child:
        caller = r.Caller("command line", child.pid)
        assert "watched agent" in doubt_about(caller, {os.getpid()})
        assert not doubt_about(caller, set())
        child.communicate(b"\n")
    assert "cannot be told" in doubt_about(caller, set())
