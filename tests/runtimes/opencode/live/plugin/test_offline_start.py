"""OpenCode 1 waits for an npm install before it loads any plugin."""

import shutil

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


def test_the_plugin_loads_offline_without_npms_pauses(tmp_path):
    with OpenCode1(tmp_path, prepare=never_online) as agent:
        # Those pauses alone add up to 70 seconds.
        assert agent.request("GET", "/session/status", timeout=69).is_success
        assert "unstick_wait" in offered(agent.start(Shell("true")).script)
