"""Real namespaces stand for containers."""

import shutil
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.support.loopback import wait_for
from unstick._platform.containers import is_contained
from unstick._platform.processes import Scanner

OWN_PROCESSES = ["unshare", "-p", "-f", "--kill-child", "--mount-proc"]
RELAY = "sh -c 'read _; exit' unstick relay <&3 & "


@pytest.fixture
def agent(tmp_path):
    """Start a process after `before`, behind `wrapper`. Returns its pid here, and its input."""
    program = shutil.copy("/bin/sleep", tmp_path / "boxed")

    def start(wrapper, before=""):
        command = [*wrapper, "sh", "-c", f"exec 3<&0; {before}exec {program} 600"]
        top = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE))
        stack.callback(top.kill)

        def find():
            tree = [first := psutil.Process(top.pid), *first.children()]
            return next((each.pid for each in tree if each.name() == "boxed"), None)

        return wait_for(find), top.stdin

    with ExitStack() as stack:
        yield start


def test_a_process_is_contained_if_its_pids_or_its_folder_are_its_own(agent, tmp_path):
    own_folder = 'mount -t tmpfs none "$PWD/in" && cd in && '
    (tmp_path / "in").mkdir()

    assert not is_contained(agent([])[0])
    assert not is_contained(agent(["unshare", "-m"])[0])
    assert is_contained(agent(["unshare", "-m"], own_folder)[0])
    assert is_contained(agent(OWN_PROCESSES)[0])


def test_a_containers_agents_are_left_to_its_own_unstick_while_it_is_a_host(agent):
    scanner = Scanner(["boxed"])
    alone, _ = agent(OWN_PROCESSES)
    relayed, link = agent(OWN_PROCESSES, RELAY)

    def listed():
        return {each.pid for each in scanner.scan()} & {alone, relayed}

    wait_for(lambda: listed() == {alone})
    link.close()
    wait_for(lambda: listed() == {alone, relayed})
