"""What a permission request is shown as, and so what a rule may match."""

import pytest

from tests.runtimes.acp.puppet import OPTIONS
from unstick._runtimes.acp.asks import ask_for, option_for


def execute(arguments, title="List the files"):
    return ask_for({"kind": "execute", "title": title, "rawInput": arguments}, OPTIONS)


def test_the_command_is_the_argument_and_never_the_title():
    ask = execute({"command": "rm -rf x", "description": "Tidy", "workdir": "/tmp"}, title="ls")

    assert (ask["command"], ask["reason"], ask["directory"]) == ("rm -rf x", "Tidy", "/tmp")
    assert not ask["beyond_text"]


def test_a_list_of_words_is_quoted():
    assert execute({"command": ["bash", "-c", "a; b"]})["command"] == "bash -c 'a; b'"


@pytest.mark.parametrize("arguments", [None, {}, {"cmd": "ls"}, {"command": [1]}, {"command": ""}])
def test_an_unknown_command_is_left_to_a_person(arguments):
    ask = execute(arguments, title="git status")

    assert (ask["kind"], ask["incomplete"], "subject" in ask) == ("tool", True, False)
    assert "git status" in ask["detail"]


@pytest.mark.parametrize(
    "more",
    [{"env": {"PATH": "."}}, {"dangerouslyDisableSandbox": True}, {"cwd": "/", "workdir": "."}],
)
def test_any_other_argument_is_shown_and_keeps_rules_off(more):
    ask = execute({"command": "ls", **more})

    assert ask["beyond_text"]
    assert all(key in ask["detail"] for key in more)


def test_a_repeat_of_the_command_is_harmless_and_codexs_unsaid_sandbox_is_not():
    assert not execute({"command": "ls", "commands": ["ls"]})["beyond_text"]
    assert execute({"command": "ls", "commands": ["rm x"]})["beyond_text"]
    call = {"kind": "execute", "rawInput": {"command": "ls"}}
    assert ask_for(call, OPTIONS, "Codex (ACP)")["beyond_text"]


def test_an_edit_names_every_path_and_shows_its_diff():
    change = {"type": "diff", "path": "/p/a", "oldText": "old\n", "newText": "new\n"}
    ask = ask_for({"kind": "edit", "content": [change], "locations": [{"path": "/p/b"}]}, OPTIONS)

    assert ask["paths"] == ["/p/a", "/p/b"]
    assert ask["diff"].endswith("-old\n+new")


@pytest.mark.parametrize("kind", ["edit", "read", "delete", "move", "switch_mode", "fetch"])
def test_an_ask_whose_subject_is_unknown_is_incomplete(kind):
    assert ask_for({"kind": kind, "rawInput": {"target": "x"}}, OPTIONS)["incomplete"]


def test_an_option_is_chosen_by_kind_and_only_if_it_is_the_only_one():
    assert option_for(OPTIONS, "allow_once") == "yes"
    assert option_for(OPTIONS * 2, "allow_once") is None
    assert ask_for({"kind": "execute"}, OPTIONS[:1])["kind"] == "dialog"


def test_one_change_among_thousands_of_like_lines_is_shown_as_that():
    before = "{\n  x\n}\n\n" * 2000
    change = {"type": "diff", "path": "/p/a", "oldText": before, "newText": "\0\n" + before}

    diff = ask_for({"kind": "edit", "content": [change]}, OPTIONS)["diff"]

    assert diff.split("\n") == [
        "--- /p/a",
        "+++ /p/a",
        "@@ -1,3 +1,4 @@",
        "+\0",
        " {",
        "   x",
        " }",
    ]


def test_a_search_that_is_called_a_read_names_the_files_that_it_chooses():
    arguments = {"pattern": "KEY", "paths": "/p", "glob": "*.env"}

    assert "/p/*.env" in ask_for({"kind": "read", "rawInput": arguments}, OPTIONS)["paths"]
