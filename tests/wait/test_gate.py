"""What a model's wait may look at. tests/live/test_wait_sandbox.py tries a real sandbox."""

import os
from functools import partial

import pytest

from unstick._wait.arguments import ArgumentError, parse_arguments
from unstick._wait.gate import Gate
from unstick._wait.run import Ending, Wait

TEXT = {"until_text": "log", "until_text_pattern": "ready"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").write_text("ready\n")


def wait(kind, *, checked=False, sandbox=None, **given):
    make = partial(Gate(kind, [lambda meta: sandbox]).condition, {}, checked)
    return Wait(parse_arguments({"seconds": 60, "reason": "a test", **given}), 60, make)


@pytest.mark.parametrize(("kind", "checked"), [("plugin", False), ("sandbox", True), ("", True)])
@pytest.mark.parametrize(
    "given",
    [TEXT, {"until_file": "log"}, {"cancel_if_file": "log"}, {"until_url": "http://localhost:9"}],
)
def test_what_nobody_checked_is_refused(kind, checked, given):
    with pytest.raises(ArgumentError, match="could not be checked"):
        wait(kind, checked=checked, **given)


async def test_a_checked_wait_runs_and_a_delay_needs_no_check():
    assert (await wait("plugin", checked=True, **TEXT).run()).match == "ready"
    assert wait("plugin").cap == 60


async def test_a_person_may_register_the_tool_with_no_gate():
    assert (await wait("none", **TEXT).run()).match == "ready"


def test_a_pid_that_may_be_the_sandboxs_own_is_not_said_to_have_ended():
    with pytest.raises(ArgumentError, match="pids of its own"):
        wait("sandbox", sandbox=["env"], until_pid_exit=2**30)
    assert wait("sandbox", sandbox=["env"], until_pid_exit=os.getpid())


async def test_a_link_made_after_the_check_is_not_followed(tmp_path):
    waiting = wait("plugin", checked=True, **TEXT | {"until_text": "later"})
    (tmp_path / "later").symlink_to("log")
    with pytest.raises(ArgumentError, match="has become a link"):
        await waiting.run()


async def test_the_looks_are_made_inside_the_sandbox(tmp_path):
    (tmp_path / "inside").mkdir()
    (tmp_path / "inside" / "log").write_text("ready inside\n")
    given = TEXT | {"until_text_pattern": "ready.*"}
    result = await wait("sandbox", sandbox=["env", "-C", "inside"], **given).run()
    assert (result.outcome, result.match) == (Ending.MET, "ready inside")


async def test_a_sandbox_that_cannot_start_fails_the_wait():
    with pytest.raises(ArgumentError, match="from your sandbox: no namespaces"):
        await wait("sandbox", sandbox=["sh", "-c", "echo no namespaces >&2"], **TEXT).run()
