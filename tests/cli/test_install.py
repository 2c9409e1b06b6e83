import json

import pytest

from tests.support.monitor import run_cli


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def unstick(home, tmp_path_factory):
    state = tmp_path_factory.mktemp("u")
    env = {
        "HOME": str(home),
        "XDG_CONFIG_HOME": "",
        "OPENCODE_CONFIG_DIR": "",
        "CLAUDE_CONFIG_DIR": "",
    }
    return lambda *arguments: run_cli(state, *arguments, env=env)


def test_install_says_what_it_changes_and_both_directions_can_be_repeated(unstick, home):
    entry = home / ".config" / "opencode" / "plugins" / "unstick.js"

    def said(*arguments):
        done = unstick(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert f"Add the plugin {entry}" in said("install", "opencode", "--dry-run")
    assert list(home.iterdir()) == []
    assert f"Add the plugin {entry}" in said("install", "opencode")
    assert entry.is_file()
    assert "already installed" in said("install", "opencode")
    assert f"Remove {entry}" in said("uninstall", "opencode")
    assert "nothing to remove" in said("uninstall", "opencode")
    assert list(home.iterdir()) == []


def test_doctor_tells_a_missing_plugin_from_a_current_and_an_outdated_one(unstick, home):
    def finding():
        findings = json.loads(unstick("doctor", "--no-discover", "--json").stdout)
        return next(each for each in findings if each["topic"] == "opencode")

    assert finding()["text"] == "not installed; `unstick install opencode` adds it"
    unstick("install", "opencode")
    assert finding()["level"] == "ok"
    next(home.rglob("calls.js")).write_text("// an older one")
    outdated = finding()
    assert (outdated["level"], outdated["fix"]) == ("warning", "run `unstick install opencode`")


@pytest.mark.parametrize("arguments", [("install",), ("install", "vim"), ("uninstall", "vim")])
def test_a_wrong_target_lists_the_right_ones(unstick, arguments):
    done = unstick(*arguments)
    assert done.returncode == 2
    for target in ("opencode", "claude-code", "codex", "desktop"):
        assert f"\n  {target} " in done.stderr


def test_a_failure_is_one_line_and_exit_status_1(unstick, home):
    (home / ".config").write_text("a file in the way")
    done = unstick("install", "opencode")
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f"{home}/.config" in line


def test_extendable_timers_are_a_choice_for_claude_code_alone(unstick, home):
    assert unstick("install", "opencode", "--extendable-timers").returncode == 2
    assert list(home.iterdir()) == []
    assert "timers are on" in unstick("install", "claude-code", "--extendable-timers").stdout
    assert "already installed" in unstick("install", "claude-code").stdout
    off = unstick("install", "claude-code", "--no-extendable-timers").stdout
    assert off.startswith("Update")
    assert "timers are on" not in off
