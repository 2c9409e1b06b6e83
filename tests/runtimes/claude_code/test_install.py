import json
from pathlib import Path

import pytest

from unstick._install.installer import InstallError
from unstick._runtimes.claude_code.install import ClaudeCodeInstaller
from unstick._store.paths import Paths

PATHS = Paths.under(Path('/srv/it\'s "unstick"'))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    return tmp_path / "claude" / "skills" / "unstick"


def test_install_is_repeatable_and_uninstall_leaves_nothing(folder, tmp_path):
    installer = ClaudeCodeInstaller(PATHS)
    assert installer.install(dry_run=True)
    assert installer.status().state == "missing"

    assert installer.install()
    assert installer.status().state == "installed"
    assert installer.install() == []
    assert json.dumps(str(PATHS.socket)) in (folder / "hooks" / "settings.js").read_text()
    server = json.loads((folder / ".mcp.json").read_text())["mcpServers"]["unstick"]
    assert server["env"] == {
        "UNSTICK_MCP_LIMIT": "14400",
        "UNSTICK_MCP_GATE": "plugin",
        "UNSTICK_HOME": str(PATHS.state_dir),
    }

    assert installer.uninstall()
    assert installer.uninstall() == []
    assert not list(tmp_path.iterdir())


def test_other_skills_are_kept(folder):
    (folder.parent / "mine").mkdir(parents=True)
    ClaudeCodeInstaller(PATHS).install()

    ClaudeCodeInstaller(PATHS).uninstall()

    assert [path.name for path in folder.parent.iterdir()] == ["mine"]


def test_a_skill_of_the_same_name_is_never_touched(folder):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("mine")

    with pytest.raises(InstallError, match="not written by Unstick"):
        ClaudeCodeInstaller(PATHS).install()
    ClaudeCodeInstaller(PATHS).uninstall()

    assert (folder / "SKILL.md").read_text() == "mine"


def test_an_update_keeps_the_choice_of_timers(folder):
    said = "\n".join(ClaudeCodeInstaller(PATHS, timers=True).install())
    assert "background" in said
    assert "10 minutes" in said
    (folder / "hooks" / "link.js").write_text("// older")
    installer = ClaudeCodeInstaller(PATHS)
    assert installer.status().state == "outdated"

    installer.install()

    assert "extendable timers" in installer.status().detail
    ClaudeCodeInstaller(PATHS, timers=False).install()
    assert "extendable timers" not in installer.status().detail


def test_a_socket_path_that_is_too_long_is_refused(folder):
    with pytest.raises(InstallError, match="UNSTICK_HOME"):
        ClaudeCodeInstaller(Paths.under(Path("/" + "x" * 100))).install()
    assert not folder.exists()
