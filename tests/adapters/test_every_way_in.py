"""The table of verdicts, through each runtime's translation. tests/live runs it on real agents."""

import msgspec
import pytest

from tests.adapters.verdicts import ALLOW, CASES, DENY, NO_RULE, lay_out
from tests.runtimes.acp.puppet import OPTIONS
from tests.runtimes.copilot.lines import by_copilot
from unstick._adapters.reporting import asks as reported
from unstick._adapters.reporting import reports
from unstick._adapters.reporting.ids import Ids
from unstick._core.approval.policy import verdict
from unstick._core.model.config import Policy
from unstick._runtimes.acp.asks import ask_for
from unstick._runtimes.claude_code import asks as claude
from unstick._runtimes.claude_code.wire import Loop, Request
from unstick._runtimes.codex.schema import Change, ChangeKind
from unstick._runtimes.codex.translation.asks import pending_of
from unstick._runtimes.opencode.asks import permission_ask
from unstick._store.config_file import parse_config


def by_opencode(tool, given, project):
    return permission_ask("a", "s", {"write": "edit"}.get(tool, tool), project, given)


def by_acp(tool, given, project):
    kind = {"read": "read", "write": "edit", "shell": "execute"}.get(tool, "search")
    ask = ask_for({"kind": kind, "title": tool, "rawInput": given}, OPTIONS)
    state = {"id": "s", "directory": project, "asks": [ask | {"id": "a", "raised": 2e9}]}
    return reported.asks_of(Ids("i"), msgspec.convert(state, reports.Session))[0]


def by_claude_code(tool, given, project):
    names = {"include": "glob"} | ({"path": "file_path"} if tool in ("read", "write") else {})
    given = {names.get(key, key): value for key, value in given.items()}
    name, cwd = {"shell": "Bash"}.get(tool, tool.title()), given.pop("workdir", project)
    request = Request("a", name, 1.0, given, cwd=cwd)
    return claude.asks_of(Loop("s", directory=project, requests=[request]))[0]


def by_codex(tool, given, project):
    params = {"threadId": "s", "turnId": "t", "itemId": "i"}
    if tool == "write":
        changes = {"i": [Change(given["path"], ChangeKind("add"), given["content"])]}
        return pending_of(0, "item/fileChange/requestApproval", params, project, changes).ask
    params |= {"command": given["command"], "cwd": given["workdir"]}
    return pending_of(0, "item/commandExecution/requestApproval", params, project, {}).ask


WAYS = [
    pytest.param(way, case, id=f"{way.__name__}: {case}")
    for way in (by_opencode, by_acp, by_claude_code, by_codex, by_copilot)
    for case in CASES
    if way is not by_codex or case.tool in ("write", "shell")  # Codex reads with its shell
]


@pytest.mark.parametrize(("way", "case"), WAYS)
def test_a_call_gets_one_verdict(way, case, tmp_path, monkeypatch):
    project = tmp_path / "shop"
    monkeypatch.setenv("HOME", str(tmp_path))
    rules = parse_config(lay_out(project, tmp_path), tmp_path / "config.toml").asks.rules
    ask = way(case.tool, case.arguments, str(project))
    action, rule = verdict(ask, str(project), rules, Policy.PROMPT)
    assert (action if rule else NO_RULE) == case.verdict


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"until_text": "keep.txt"}, ALLOW),
        ({"until_text": "harmless"}, DENY),
        ({"until_text": "way-out/notes.txt"}, NO_RULE),
        ({"until_file": "keep.txt", "cancel_if_file": "prod.env"}, DENY),
        ({"until_url": "https://example.com", "cancel_if_file": "keep.txt"}, NO_RULE),
    ],
)
def test_a_wait_is_judged_as_the_read_or_fetch_that_it_is(given, expected, tmp_path):
    project = tmp_path / "shop"
    rules = parse_config(lay_out(project, tmp_path), tmp_path / "config.toml").asks.rules
    request = Request("a", "mcp__plugin_unstick_unstick__wait", 1.0, given)
    [ask] = claude.asks_of(Loop("s", directory=str(project), requests=[request]))
    action, rule = verdict(ask, str(project), rules, Policy.PROMPT)
    assert (action if rule else NO_RULE) == expected
