"""OpenCode in a container of this machine: reached if it shares the network, or else named."""

import asyncio
import json
from contextlib import ExitStack

import psutil
import pytest

from tests.live.bed.script import Shell
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.runtimes.opencode.live.test_discovery import open_in_terminal
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from tests.workspace.repos import git
from unstick._core.api.requests import ReplyToAsk

ALLOW_TOUCH = '[asks]\nrules = [{ permission = "bash", pattern = "touch *", action = "allow" }]\n'
# Its own processes, and its own folder at the path of the bed's project.
ENTER = 'mount --bind "$0" "$PWD" && cd "$PWD" && { ip link set lo up; "$@"; exit; }'


def contain(agent, *namespaces):
    """Whatever the bed starts from now on runs in a container of its own."""
    inside, spawn = agent.root / "inside", agent.spawn
    inside.mkdir()
    agent.env["PATH"] += ":/usr/sbin:/sbin"
    unshare = ["unshare", "-m", "-p", "-f", "--mount-proc", *namespaces, "sh", "-c", ENTER, inside]
    agent.spawn = lambda *command, **options: spawn(*unshare, *command, **options)
    return inside


class ContainedService(OpenCode2):
    def _registered(self):
        """It registers the pid that it has inside."""
        text = self.registration.read_text() if self.registration.exists() else ""
        return json.loads(text) if text.rstrip().endswith("}") else None


@pytest.fixture
def started():
    with ExitStack() as stack:
        yield lambda agent: asyncio.to_thread(stack.enter_context, agent)


def below(process):
    return {child.pid for child in psutil.Process(process.pid).children(recursive=True)}


async def test_with_a_network_of_its_own_each_is_named_once_with_a_step(started, tmp_path):
    one = await started(OpenCode1(tmp_path / "one", serve=False))
    two = await started(OpenCode2(tmp_path / "two", serve=False))
    for agent in (one, two):
        contain(agent, "-n")
    containers = [open_in_terminal(one), open_in_terminal(one, "--port", "4096")]
    containers.append(open_in_terminal(two))

    def one_each(snapshot):
        pids = {row["pid"] for row in snapshot["unreachable"]}
        return len(pids) == 3 and all(pids & below(each) for each in containers) and snapshot

    async with monitor(tmp_path / "unstick", discover=True) as m:
        snapshot = await m.until(one_each, timeout=120)

    assert not snapshot["servers"]
    for row in snapshot["unreachable"]:
        assert "[[hosts]]" in row["advice"]
        assert row["install"] is None


@pytest.mark.parametrize(
    ("bed", "options"), [(OpenCode1, {}), (ContainedService, {"service": True})], ids=["1", "2"]
)
async def test_on_this_network_it_is_reached_and_its_paths_are_its_own(
    started, tmp_path, bed, options
):
    agent = await started(bed(tmp_path / "bed", prepare=contain, **options))
    git(agent.project, "init")  # on this machine's disk only
    run = await asyncio.to_thread(agent.start, Shell("touch polled"), Shell("touch made"))
    async with monitor(tmp_path / "unstick", ALLOW_TOUCH, discover=True) as m:
        for command in ("touch polled", "touch made"):
            ask = await m.ask(command=command, timeout=120)
            assert ("container" in ask["reserved"], ask["decision"]) == (True, None)
            await m.do(ReplyToAsk(ask["id"], "once"))

        await eventually((agent.root / "inside" / "made").exists)
        row = await m.session(run.id, outcome="finished")
        assert row["repo"] is None
