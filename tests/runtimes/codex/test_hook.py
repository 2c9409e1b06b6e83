"""Installing the hook, running it with no supervisor, and what its calls become."""

import json
import subprocess
import sys
from unittest import mock

import pytest

from tests.adapters.verdicts import ALLOW, CASES, NO_RULE, lay_out
from tests.release.installs import install_released
from tests.support import install_home
from tests.support.install_home import installer
from unstick._core.approval.policy import verdict
from unstick._core.model.config import Policy
from unstick._core.model.events import CallKind, CallSeen
from unstick._install.installer import InstallError
from unstick._install.refresh import refresh
from unstick._runtimes.codex.outside.hook_asks import ask_of, calls_behind
from unstick._runtimes.codex.outside.hook_calls import Request
from unstick._runtimes.codex.outside.hooks_file import HooksFile, hook_command
from unstick._store.config_file import parse_config
from unstick._store.paths import Paths

home = install_home.home

OWN = {"matcher": "Bash", "hooks": [{"type": "command", "command": 'echo "é}]"'}]}
FILES = {
    "blank": "",
    "empty": "{}",
    "no events": '{ "hooks": { } }\n',
    "described": '{"description": "my \\"hooks\\""}',
    "empty list": '{"hooks": {"PermissionRequest": []}}\n',
    "other events": json.dumps({"hooks": {"Stop": [OWN]}, "description": "x"}, indent="\t"),
    "same event": json.dumps({"hooks": {"PermissionRequest": [OWN], "Stop": [OWN]}}, indent=2),
    "crlf": json.dumps({"hooks": {"Stop": [OWN]}}, indent=4).replace("\n", "\r\n"),
}


@pytest.fixture
def file(home):
    (home / ".codex").mkdir()
    return home / ".codex/hooks.json"


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_the_hook_goes_last_and_uninstall_restores_every_byte(file, text):
    file.write_bytes(text.encode())
    wanted = json.loads(text or "{}")
    wanted.setdefault("hooks", {}).setdefault("PermissionRequest", [])

    with mock.patch.object(sys, "executable", "/old/python"):
        installer("codex").install()
    installer("codex").install()

    after = json.loads(file.read_text())
    (ours,) = after["hooks"]["PermissionRequest"].pop()["hooks"]
    assert (ours["command"], after) == (hook_command(Paths.from_environment().socket), wanted)
    assert installer("codex").install() == []
    installer("codex").uninstall()
    assert file.read_bytes() == text.encode()


def test_what_was_added_to_the_file_since_survives_uninstall(file):
    installer("codex").install()
    edited = json.loads(file.read_text())
    edited["hooks"]["PermissionRequest"].append(OWN)
    file.write_text(json.dumps(edited, indent=1))

    installer("codex").uninstall()

    assert json.loads(file.read_text()) == {"hooks": {"PermissionRequest": [OWN]}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{,}", "not valid JSON.*line 1"), ("\ufeff{}", "BOM"), ('{"hooks": []}', "not a list")],
)
def test_a_file_that_cannot_take_the_hook_changes_nothing(file, text, cause):
    file.write_text(text)
    with pytest.raises(InstallError, match=cause):
        installer("codex").install()
    assert [(path, path.read_text()) for path in file.parent.iterdir()] == [(file, text)]


def test_trusting_is_left_to_the_person_and_doctor_says_so(file, home):
    installer("codex").install()
    assert "trusted_hash" not in file.with_name("config.toml").read_text()
    status = installer("codex").status()
    assert status.blocked
    assert "Hooks need review" in status.detail


def test_an_update_at_start_adds_no_hook(home):
    install_released("codex", home, home / "u")
    assert refresh(installer("codex"), Paths.from_environment())
    assert HooksFile(home / ".codex").command() is None
    assert "`unstick install codex` adds it" in installer("codex").status().detail


@pytest.mark.parametrize("python", [sys.executable, "/deleted/python"], ids=["closed", "deleted"])
def test_without_unstick_the_hook_succeeds_in_silence(tmp_path, python):
    with mock.patch.object(sys, "executable", python):
        command = hook_command(tmp_path / "no socket")
    done = subprocess.run(["sh", "-c", command], input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def shell_call(command, **more):
    return CallSeen("s", "c", "bash", CallKind.SHELL, 1, command, {"cmd": command, **more})


def patch_call(patch):
    return CallSeen("s", "c", "apply_patch", CallKind.OTHER, 1, "", {"input": patch})


def adding(path):
    return f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"


@pytest.fixture
def judged(tmp_path, monkeypatch):
    project = tmp_path / "shop"
    monkeypatch.setenv("HOME", str(tmp_path))
    rules = parse_config(lay_out(project, tmp_path), tmp_path / "config.toml").asks.rules

    def judge(tool, command, calls, cwd=str(project), **given):
        request = Request("s", cwd, tool, {"command": command, **given})
        ask = ask_of("a", request, str(project), calls_behind(request, calls))
        action, rule = verdict(ask, str(project), rules, Policy.PROMPT)
        return action if rule else NO_RULE

    return judge


@pytest.mark.parametrize("case", [c for c in CASES if c.tool in ("write", "shell")], ids=str)
def test_a_call_gets_the_verdict_of_every_other_way_in(judged, case):
    if case.tool == "write":
        patch = adding(case.arguments["path"])
        assert judged("apply_patch", patch, [patch_call(patch)]) == case.verdict
    else:
        command, folder = case.arguments["command"], case.arguments["workdir"]
        assert judged("Bash", command, [shell_call(command)], folder) == case.verdict


def test_no_rule_allows_what_may_be_more_than_its_text(judged):
    plain, script = shell_call("rm a"), CallSeen("s", "d", "exec", None, 1, "", {"input": "…"})
    assert judged("Bash", "rm a", [shell_call("rm a", shell="bash", tty=True)]) == ALLOW
    for calls in (
        [],
        [plain, script],
        [plain, shell_call("rm a", additional_permissions={"network": {"enabled": True}})],
        [shell_call("rm a", environment_id="remote")],
        [shell_call("rm a", shell="./bash")],
    ):
        assert judged("Bash", "rm a", calls) == NO_RULE, calls
    assert judged("Bash", "rm a", [plain], description="network-access example.com") == NO_RULE

    patch = adding("new.py")
    inside = f"apply_patch <<'EOF'\n{patch}\nEOF"
    assert judged("apply_patch", patch, [shell_call(inside)]) == ALLOW
    assert judged("apply_patch", patch, [shell_call(f"cd /etc && {inside}")]) == NO_RULE
    moved = "*** Begin Patch\n*** Update File: keep.txt\n*** Move to: /etc/x\n*** End Patch"
    assert judged("apply_patch", moved, [patch_call(moved)]) == NO_RULE
