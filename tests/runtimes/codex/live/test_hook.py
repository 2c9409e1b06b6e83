"""The hook of `unstick install codex`, on Codex outside its daemon."""

import asyncio

import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Subagent, Tool, Write
from tests.runtimes.codex.harness import Codex, CodexOnStdio
from tests.runtimes.codex.watching import sleeping, watch
from tests.support.waiting import eventually
from unstick._core.api.requests import GoAway, ReplyToAsk
from unstick._runtimes.codex.outside.hooks_file import HooksFile

RULES = """[asks]
rules = [
  { permission = "bash", pattern = "touch allowed*", action = "allow" },
  { permission = "bash", pattern = "rm *", action = "deny" },
]
"""


def install(codex):
    assert codex.spawn("unstick", "install", "codex").wait() == 0, codex.log.read_text()


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    with CodexOnStdio(tmp_path_factory.mktemp("codex"), prepare=install) as codex:
        hooks = HooksFile(codex.config_file.parent)
        assert "not trusted" in hooks.lack().reason
        codex.trust_hooks()
        assert hooks.lack() is None
        yield codex


@pytest.fixture
def codex(hooked):
    yield hooked
    hooked.reset()
    for file in hooked.unstick_home.glob("journal.sqlite3*"):
        file.unlink()


async def begun(codex, m, first, *moves):
    """Its first move waits until Unstick follows the session."""
    run = await asyncio.to_thread(codex.start, gate := Hang(then=first), *moves)
    await m.session(run.id, running=True)
    gate.release.set()
    return run


async def left_to_the_editor(codex, m, run, **values):
    """Wait for the editor's dialog, and for the ask that stands for it."""

    def find(snapshot):
        asks = (ask for ask in snapshot["asks"] if ask["off"] and values.items() <= ask.items())
        return next(asks, None)

    ask = await m.until(find)
    (request,) = await eventually(lambda: asyncio.to_thread(codex.requests_of, run))
    return ask, request


async def answer(codex, request, decision):
    await asyncio.to_thread(codex.client.send, {"id": request["id"], "result": decision})
    await eventually(lambda: request["id"] not in codex.client.requests)


ACCEPT, DECLINE = {"decision": "accept"}, {"decision": "decline"}


async def test_asks_are_exact_and_left_to_the_editor_unless_a_rule_answers(codex):
    slow = "touch slow; sleep 952"
    odd_shell = {"cmd": "touch allowed-not", "shell": "./sh", "justification": "It must"}
    async with watch(codex, RULES, discover=True) as m:
        run = await begun(
            codex,
            m,
            Shell("touch allowed"),
            Shell("rm allowed"),
            Tool("exec_command", odd_shell | {"sandbox_permissions": "require_escalated"}),
            Write("notes.txt", "a new line\n"),
            Subagent(Shell(slow)),
        )
        ask, request = await left_to_the_editor(codex, m, run, command="touch allowed-not")
        assert (ask["beyond_text"], ask["reason"]) == (True, "It must")
        assert run.script.heard("standing rule denies this")
        assert not (await m.backend.submit(ReplyToAsk(ask["id"], "once"), "window")).done
        await answer(codex, request, DECLINE)

        ask, request = await left_to_the_editor(codex, m, run, permission="edit")
        assert "+a new line" in ask["diff"]
        await answer(codex, request, ACCEPT)

        ask, request = await left_to_the_editor(codex, m, run, command=slow)
        await m.session(ask["session_id"], parent_id=run.id, state="asking")
        await answer(codex, request, ACCEPT)
        await m.until(lambda snapshot: not snapshot["asks"])
        (await eventually(lambda: sleeping(952))).terminate()

        await m.session(run.id, outcome="finished")
        entries = await m.backend.history(session=run.id)
    replies = [(e["reply"], e["actor"], e["outcome"]) for e in entries if e["action"] == "reply"]
    assert replies == [("once", "rule", "done"), ("reject", "rule", "done")]
    assert {path.name for path in codex.project.iterdir()} == {"allowed", "slow", "notes.txt"}


async def test_away_answers_and_a_closed_unstick_leaves_the_dialog(codex):
    async with watch(codex, discover=True) as m:
        await m.do(GoAway())
        later = Hang(then=Shell("touch later"))
        run = await begun(codex, m, Shell("touch away"), later)
        await eventually(lambda: run.script.heard("standing policy denies this"))
    later.release.set()
    await asyncio.to_thread(codex.approve, run)
    await eventually((codex.project / "later").exists)
    assert not (codex.project / "away").exists()


@pytest.mark.parametrize("flags", [(), ("--ephemeral",)], ids=["saved", "ephemeral"])
async def test_in_exec_a_rule_for_the_text_needs_the_call_on_file(codex, flags, tmp_path):
    gate, last = Hang(then=Shell("touch allowed")), Hang(then=Say())
    script = codex.model.learn(Script(gate, Shell("touch other"), Shell("rm allowed"), last))
    command = codex.binary, "exec", "--skip-git-repo-check", "-C", tmp_path, *flags, script.prompt
    process = codex.spawn(*command)

    def is_listed(snapshot):
        rows = snapshot["unreachable" if flags else "sessions"]
        return any(r.get("pid") == process.pid or r.get("title") == script.prompt for r in rows)

    async with watch(codex, RULES, discover=True) as m:
        await m.until(is_listed)
        gate.release.set()
        await eventually(lambda: len(script.requests) == 4)
        assert script.heard("standing rule denies this")
        assert [path.name for path in tmp_path.iterdir()] == ([] if flags else ["allowed"])
        await m.until(lambda snapshot: is_listed(snapshot) and not snapshot["asks"])
        last.release.set()
        assert await asyncio.to_thread(process.wait, 60) == 0


async def test_the_asks_of_a_script_need_a_person_and_leave_when_answered(tmp_path):
    escalated = 'sandbox_permissions: "require_escalated", justification: "It writes"'
    code = "".join(
        f'try {{ await tools.exec_command({{cmd: "touch {name}", {escalated}}}) }} catch {{}}\n'
        for name in ("declined", "allowed")
    )
    config = {"features": {"code_mode_only": True}}
    with CodexOnStdio(tmp_path, config=config, prepare=install) as codex:
        codex.trust_hooks()
        async with watch(codex, RULES, discover=True) as m:
            run = await begun(codex, m, Tool("exec", {"code": code}), Hang())
            for name, decision in (("declined", DECLINE), ("allowed", ACCEPT)):
                ask, request = await left_to_the_editor(codex, m, run, command=f"touch {name}")
                assert ask["beyond_text"]
                await answer(codex, request, decision)
            await m.until(lambda snapshot: not snapshot["asks"])
            await m.session(run.id, state="working")


async def test_the_daemons_ask_is_listed_once_and_answered_as_ever(tmp_path):
    with Codex(tmp_path, prepare=install) as codex:
        codex.trust_hooks()
        async with watch(codex, discover=True) as m:
            run = await begun(codex, m, Shell("touch made"))
            ask = await m.ask(command="touch made", off=None)
            snapshot = await m.backend.snapshot()
            assert [each["id"] for each in snapshot["asks"]] == [ask["id"]]
            assert f"codex-files://{codex.process.pid}" not in str(snapshot["servers"])
            await m.do(ReplyToAsk(ask["id"], "once"))
            await m.session(run.id, outcome="finished")
        assert (codex.project / "made").exists()
