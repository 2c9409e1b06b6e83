"""OpenCode 1 waits for an npm install before it loads any plugin."""

import shutil

import pytest

from tests.live.bed.script import Shell
from tests.runtimes.opencode.harness import OpenCode1
from tests.runtimes.opencode.live.plugin.plugged import install_plugin, offered


def never_online(agent):
    shutil.rmtree(agent.config_dir / "node_modules")
    for name in ("package.json", "package-lock.json"):
        (agent.config_dir / name).unlink()
    (agent.home / ".opencode" / "bin").mkdir(parents=True)
    (agent.home / "node_modules").mkdir()
    install_plugin(agent)


def in_a_project_with_its_own_folder(agent):
    """OpenCode is where its install script puts it."""
    (agent.project / ".opencode" / "agent").mkdir(parents=True)
    (agent.home / ".opencode" / "bin").mkdir(parents=True)
    agent.binary = shutil.copy(agent.binary, agent.home / ".opencode" / "bin" / "opencode")
    install_plugin(agent)


@pytest.mark.parametrize("prepare", [never_online, in_a_project_with_its_own_folder])
def test_the_plugin_loads_offline_without_npms_pauses(tmp_path, prepare):
    with OpenCode1(tmp_path, prepare=prepare) as agent:
        # With more tries, npm's own pauses add up to 9 minutes, and Unstick's to a second.
        (agent.home / ".npmrc").write_text("fetch-retries=10\n")
        place = {"directory": str(agent.project)}
        assert agent.request("GET", "/session/status", timeout=240, **place).is_success
        assert "unstick_wait" in offered(agent.start(Shell("true")).script)
    shutil.rmtree(agent.home / ".opencode")  # the program is large
