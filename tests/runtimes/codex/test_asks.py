import shlex

import pytest

from unstick._core.model.asks import Decision, Reply
from unstick._runtimes.codex.schema import Change, ChangeKind
from unstick._runtimes.codex.translation.asks import pending_of
from unstick._runtimes.codex.translation.items import LONGEST_COMMAND, command_line

COMMAND = "item/commandExecution/requestApproval"
CHANGE = "item/fileChange/requestApproval"


def pending(method=COMMAND, request=0, changes=(), **params):
    params = {"threadId": "t", "turnId": "u", "itemId": "i", **params}
    return pending_of(request, method, params, "/project", {"i": changes})


@pytest.mark.parametrize(
    ("command", "line", "patterns"),
    [
        ("/bin/bash -lc 'git status && rm x'", "git status && rm x", ("git status", "rm x")),
        ("/opt/homebrew/bin/zsh -c ls", "ls", ("ls",)),
        ("/bin/sh -c 'if ('", "if (", ("if (",)),
        # Rules for `ls` must not approve another program, or more than the line.
        ("./bash -lc ls", "./bash -lc ls", ("./bash -lc ls",)),
        ("/project/bin/bash -c ls", "/project/bin/bash -c ls", ("/project/bin/bash -c ls",)),
        ("/bin/bash -c ls extra", "/bin/bash -c ls extra", ("/bin/bash -c ls extra",)),
    ],
)
def test_only_an_installed_shell_is_unwrapped(command, line, patterns):
    ask = pending(command=command).ask
    assert (ask.command, ask.patterns) == (line, patterns)


def test_an_id_is_stable_but_differs_between_requests_and_daemons():
    asks = [
        pending(command="ls", **differ).ask for differ in ({}, {}, {"request": 1}, {"turnId": "v"})
    ]
    assert asks[0].id == asks[1].id
    assert len({ask.id for ask in asks}) == 3


def test_always_is_offered_only_where_codex_offers_it():
    plain = pending(command="ls", availableDecisions=["accept", "cancel"])
    assert plain.ask.always == ()
    assert plain.result(Decision(Reply.ALWAYS, "window")) is None


def test_added_permissions_are_shown_and_kept_from_the_rules():
    ask = pending(command="ls", additionalPermissions={"network": {"enabled": True}}).ask
    assert ask.beyond_text
    assert "network" in ask.sandbox


def test_paths_outside_the_project_stay_whole():
    paths = ("/project/a.py", "/project-two/b.py", "/project/../c.py")
    changes = [Change(path=path, kind=ChangeKind("add"), diff="x\n") for path in paths]
    assert pending(CHANGE, changes=changes).ask.patterns == ("a.py", "/project-two/b.py", "/c.py")


SECRET = {"id": "k", "question": "Token?", "isSecret": True}


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("item/somethingNew/requestApproval", {"command": "ls"}),
        (COMMAND, {"command": ["ls"]}),
        (COMMAND, {"command": "ls", "kind": "humanCommand"}),
        (COMMAND, {"command": "ls", "networkApprovalContext": {"host": "example.org"}}),
        (COMMAND, {"command": "ls", "availableDecisions": ["approve", "refuse"]}),
        (CHANGE, {}),
        ("item/tool/requestUserInput", {"questions": [SECRET]}),
        ("mcpServer/elicitation/request", {"serverName": "s", "message": "Name?", "_meta": None}),
    ],
)
def test_a_request_that_is_not_understood_has_no_answer(method, params):
    found = pending(method, **params)
    assert found.ask.terminal_only
    assert [found.result(Decision(reply, "window")) for reply in Reply] == [None] * len(Reply)


@pytest.mark.parametrize("line", ["", "it's", 'a "b" \\$c `d` \\\\ \n e', "'\"'\"'", "é\t!^"])
def test_a_line_comes_back_from_any_quoting(line):
    in_double = "".join(f"\\{each}" if each in '$`"\\' else each for each in line)
    assert command_line(f"/bin/bash -lc {shlex.quote(line)}") == line
    assert command_line(f'/bin/bash -lc "{in_double}"') == line


def test_a_line_whose_quoting_alone_is_too_long_still_counts_as_cut():
    ask = pending(command="/bin/bash -c ls" + "''" * LONGEST_COMMAND + "';rm x'").ask
    assert (ask.command, ask.truncated) == ("ls", True)


@pytest.mark.parametrize(
    ("method", "params", "beyond", "shown"),
    [
        (COMMAND, {"command": "ls", "environmentId": "local"}, False, "outside Codex's sandbox"),
        (COMMAND, {"command": "ls", "environmentId": "prod"}, True, "environment prod"),
        (COMMAND, {"command": "ls", "networkApprovalContext": {"host": "a.test"}}, True, "a.test"),
        (CHANGE, {"grantRoot": "/etc"}, True, "anywhere under /etc"),
    ],
)
def test_only_leaving_the_sandbox_is_within_a_requests_text(method, params, beyond, shown):
    changes = [Change(path="/project/a", kind=ChangeKind("add"), diff="x")]
    ask = pending(method, changes=changes, **params).ask
    assert ask.beyond_text is beyond
    assert shown in ask.sandbox


def form(**fields):
    schema = {"properties": fields, "required": list(fields)}
    params = {"serverName": "s", "message": "Go?", "mode": "form", "requestedSchema": schema}
    return pending("mcpServer/elicitation/request", **params)


def test_a_form_with_no_fields_is_a_question_so_that_no_rule_accepts_it():
    (question,) = form().ask.questions
    assert question.text == "MCP server s asks: Go?"


def test_a_form_that_cannot_be_read_is_named_and_left_to_the_terminal():
    ask = form(x={"type": "object"}).ask
    assert (ask.title, bool(ask.terminal_only)) == ("MCP server s: Go?", True)
