import pytest

from unstick._adapters.reporting.reports import Turn
from unstick._core.model.asks import AskKind, Decision, Reply
from unstick._runtimes.claude_code.asks import asks_of, order_for
from unstick._runtimes.claude_code.wire import Loop, Request, Waiting

RULE = {
    "type": "addRules",
    "behavior": "allow",
    "rules": [{"toolName": "Bash", "ruleContent": "npm test *"}],
    "destination": "localSettings",
}
BYPASS = {"type": "setMode", "mode": "bypassPermissions", "destination": "session"}


def ask_for(tool, arguments, **more):
    request = Request("ask_1", tool, 5.0, arguments, **more)
    (ask,) = asks_of(Loop("root", directory="/shop", requests=[request]))
    return ask


@pytest.mark.parametrize(
    ("tool", "arguments", "permission", "patterns"),
    [
        ("Bash", {"command": "ls && rm $(cat x)"}, "bash", ("ls", "rm $(cat x)", "cat x")),
        ("Bash", {"command": "ls 'open"}, "bash", ("ls 'open",)),
        ("Write", {"file_path": "/shop/src/a.py"}, "edit", ("src/a.py",)),
        ("Edit", {"file_path": "/shop/src/../../etc/x"}, "edit", ("/etc/x",)),
        ("Read", {"file_path": "/shopping/list"}, "read", ("/shopping/list",)),
        ("WebFetch", {"url": "https://example.org"}, "webfetch", ("https://example.org",)),
        ("mcp__db__drop", {"table": "users"}, "mcp__db__drop", ("*",)),
    ],
)
def test_tools_meet_the_rules_in_the_shared_words(tool, arguments, permission, patterns):
    ask = ask_for(tool, arguments)
    assert (ask.permission, ask.patterns) == (permission, patterns)


def test_what_no_pattern_shows_is_in_the_detail():
    assert '"table": "users"' in ask_for("mcp__db__drop", {"table": "users"}).detail
    assert "sandbox" in ask_for("Bash", {"command": "x", "dangerouslyDisableSandbox": True}).sandbox


def test_a_long_file_is_shown_whole():
    diff = ask_for("Write", {"file_path": "a", "content": "line\n" * 5000}).diff
    assert diff.count("\n+line") == 5000


def test_always_sends_only_what_it_showed():
    suggestions = [RULE, BYPASS, {"type": "new", "destination": "session"}]
    request = Request("ask_1", "Bash", 5.0, suggestions=suggestions)

    assert ask_for("Bash", {}, suggestions=suggestions).always == ("Bash(npm test *)",)
    decision = order_for(request, Decision(Reply.ALWAYS, "window")).decision
    assert decision["updatedPermissions"] == [RULE]


def test_a_form_that_cannot_be_read_is_left_to_the_terminal():
    assert ask_for("AskUserQuestion", {"questions": [{"prompt": 1}]}).terminal_only


def test_an_ask_that_was_handed_back_is_another_ask():
    ask = ask_for("Bash", {"command": "ls"}, hand_back=65.0, terminal=9.0)
    assert ask.id != "ask_1"
    assert ask.terminal_only
    assert ask.hand_back_at is None


def test_another_kind_of_dialog_is_an_ask_with_or_without_a_turn():
    waiting = Waiting(7.0, "sandbox request")
    (ask,) = asks_of(Loop("root", turn=Turn(1.0), waiting=waiting))
    assert "sandbox request" in ask.detail
    assert not ask.standalone
    (idle,) = asks_of(Loop("root", turn=Turn(1.0, 2.0), waiting=waiting))
    assert idle.standalone


@pytest.mark.parametrize(
    ("tool", "arguments", "paths"),
    [
        ("Grep", {"pattern": "KEY", "path": ".env"}, ["/shop/.env"]),
        ("Grep", {"pattern": "KEY", "path": " ~/.env "}, ["/home/me/.env"]),
        ("Grep", {"pattern": "K", "glob": "*.py,.env !x"}, ["/shop", "/shop/*.py", "/shop/.env"]),
        ("Glob", {"pattern": "/etc/*.conf"}, ["/shop", "/etc/*.conf"]),
        ("LSP", {"filePath": "a.py", "query": "x"}, ["/shop/a.py"]),
        ("NotebookEdit", {"notebook_path": "../n.ipynb", "new_source": "x"}, ["/n.ipynb"]),
        ("Workflow", {"scriptPath": "/flows/w.js"}, ["/flows/w.js"]),
        ("SendFile", {"to": "peer", "files": ["a", "/b"]}, ["/shop/a", "/b"]),
        ("mcp__fs__move", {"source": "a", "options": {"out_dir": "/b"}}, ["/shop/a", "/b"]),
        ("ReadMcpResourceTool", {"uri": "file:///shop/.env"}, ["/shop/.env"]),
        ("mcp__db__drop", {"table": "users", "profile": "main"}, []),
    ],
)
def test_every_path_that_a_call_names_is_in_its_ask(tool, arguments, paths, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert list(ask_for(tool, arguments).paths) == paths


def test_a_call_acts_where_an_earlier_cd_left_the_shell():
    assert ask_for("Bash", {"command": "rm -r build"}, cwd="/other").directory == "/other"
    assert ask_for("Grep", {"pattern": "x"}, cwd="/other").paths == ("/other",)


@pytest.mark.parametrize(
    ("tool", "dialect"), [("Bash", "posix"), ("Monitor", "posix"), ("PowerShell", "powershell")]
)
def test_whatever_runs_a_command_is_a_shell_ask(tool, dialect):
    ask = ask_for(tool, {"command": "git status", "description": "Look first"})
    assert (ask.kind, ask.dialect, ask.reason) == (AskKind.SHELL, dialect, "Look first")
    assert not ask.beyond_text


@pytest.mark.parametrize("more", [{"dangerouslyDisableSandbox": True}, {"allowed_hosts": ["x"]}])
def test_a_command_that_asks_for_more_is_beyond_its_text(more):
    assert ask_for("Bash", {"command": "git status"} | more).beyond_text
