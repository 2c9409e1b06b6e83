"""Real Codex holds the wait tool in its sandbox, and so does not ask before it."""

import asyncio

import pytest

from tests.live.bed.script import Tool
from tests.runtimes.codex.harness import Codex
from tests.support.loopback import LoopbackServer
from tests.support.monitor import monitor


class Site(LoopbackServer):
    asked = 0

    def serve(self, request):
        self.asked += 1
        request.answer(200, "text/plain", b"")


def wait(**arguments):
    return Tool("wait", {"seconds": 20, "reason": "a test", **arguments}, "mcp__unstick")


def text_of(path):
    return wait(until_text=str(path), until_text_pattern=r"\w+=\w+")


def install(agent):
    assert agent.spawn("unstick", "install", "codex").wait() == 0, agent.log.read_text()


def profile(root, network):
    denied = {str(root / "private"): "deny", ":workspace_roots": {"*.env": "deny"}}
    own = {"extends": ":workspace", "filesystem": denied, "network": network}
    return {
        "sandbox_mode": None,
        "default_permissions": "own",
        "permissions": {"own": own},
        "features": {
            "plugins": False,
            "shell_snapshot": False,
            "network_proxy": "domains" in network,
        },
    }


async def played(codex, *moves):
    """Under a policy that rejects every ask, as Away does."""
    async with monitor(codex.unstick_home, '[asks]\npolicy = "deny"', [codex.url]) as m:
        run = await asyncio.to_thread(codex.start, *moves)
        await m.session(run.id, outcome="finished")
        assert await m.backend.history() == []
    return run.script


async def test_a_wait_reads_only_what_the_sandbox_allows(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "key").write_text("key=outside")
    config = profile(tmp_path, {"enabled": False})
    with Codex(tmp_path, config=config, prepare=install) as codex, Site() as site:
        (codex.project / "prod.env").write_text("key=dotenv")
        (codex.project / "link").symlink_to("prod.env")
        (codex.project / "build.log").write_text("build=green")
        script = await played(
            codex,
            *map(text_of, ("prod.env", "link", tmp_path / "private" / "key", "build.log")),
            wait(until_url=site.url),
            wait(cancel_if_file="build.log"),
        )
    assert script.heard("Matched text: build=green")
    assert script.heard("Soft-cancelled")
    assert script.heard("until_text is beyond what your sandbox allows")
    assert script.heard("until_url is beyond what your sandbox allows")
    assert not (script.heard("dotenv") or script.heard("=outside") or site.asked)


@pytest.mark.parametrize(
    ("network", "reached"),
    [
        ({"enabled": True, "domains": {"127.0.0.1": "allow"}}, True),
        ({"enabled": True, "domains": {"127.0.0.1": "deny"}}, False),
        (None, True),
    ],
    ids=["allowed by the proxy", "denied by the proxy", "no sandbox"],
)
async def test_a_wait_reaches_only_what_the_sandbox_allows(tmp_path, network, reached):
    config = profile(tmp_path, network) if network else {"sandbox_mode": "danger-full-access"}
    with Codex(tmp_path, config=config, prepare=install) as codex, Site() as site:
        status = 200 if reached else 403  # the proxy's refusal
        script = await played(codex, wait(until_url=site.url, until_url_status=status))
    assert script.heard("Met after")
    assert bool(site.asked) is reached
