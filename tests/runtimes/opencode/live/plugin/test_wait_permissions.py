"""A wait reads and reaches only what OpenCode's own permissions allow."""

from asyncio import to_thread

from tests.live.bed.script import Say
from tests.live.test_wait import Site
from tests.live.waits import wait
from tests.runtimes.opencode.harness import OpenCode1
from tests.runtimes.opencode.live.plugin.plugged import project_with, result_of
from tests.support.loopback import wait_for
from tests.support.monitor import monitor
from unstick._core.api.requests import ComeBack, GoAway, ReplyToAsk


def guarded(agent, effect):
    """A project whose config gives `effect` to .env files, other folders and the web."""
    rules = [("read", "*.env"), ("external_directory", "*"), ("webfetch", "*")]
    if isinstance(agent, OpenCode1):
        config = {"permission": {a: effect if r == "*" else {r: effect} for a, r in rules}}
    else:
        config = {"permissions": [{"action": a, "resource": r, "effect": effect} for a, r in rules]}
    directory = project_with(agent, effect, config)
    for path in (directory / ".env", directory / "dev.log", agent.home / "notes.txt"):
        path.write_text("KEY=hunter2\n")
    return directory


def text_of(path):
    return wait(until_text=str(path), until_text_pattern="KEY=.*")


def test_what_is_denied_is_neither_read_nor_reached(plugged):
    directory = guarded(plugged, "deny")
    with Site(0) as site:
        denied = [
            text_of(".env"),
            text_of("sub/../.env"),
            text_of("~/notes.txt"),
            text_of("../home/notes.txt"),
            wait(until_file=str(plugged.home / "notes.txt"), stable_ms=0),
            wait(cancel_if_file=".env"),
            wait(until_url=f" {site.url}", _unstick={"checked": True}),
        ]
        script = plugged.start(*denied, text_of("dev.log"), directory=directory).script
        *refusals, allowed = (result_of(script, n) for n in range(len(denied) + 1))
    for refusal in refusals:
        assert "prevents you" in refusal or "denied" in refusal.lower()
    assert site.asked == 0
    assert allowed.endswith("KEY=hunter2")


async def test_what_needs_asking_is_an_ordinary_ask(plugged):
    directory = guarded(plugged, "ask")
    async with monitor(plugged.unstick_home, **plugged.monitor_options()) as m:
        with Site(0) as site:
            run = plugged.start(text_of(".env"), wait(until_url=site.url), directory=directory)
            ask = await m.ask(session_id=run.id, permission="read")
            assert ask["paths"] == [str(directory / ".env")]
            await m.do(ReplyToAsk(ask["id"], "once"))
            ask = await m.ask(session_id=run.id, permission="webfetch")
            assert ask["patterns"] == [site.url]
            await m.do(ReplyToAsk(ask["id"], "reject", message="not that server"))
            await m.session(run.id, state="idle", outcome="finished")
        assert result_of(run.script).endswith("KEY=hunter2")
        assert "not that server" in result_of(run.script, 1)
        assert site.asked == 0


async def test_under_away_only_a_wait_that_needs_asking_is_rejected(plugged):
    directory = guarded(plugged, "ask")
    async with monitor(plugged.unstick_home, **plugged.monitor_options()) as m:
        await m.server(health="connected")
        await m.do(GoAway())
        run = await to_thread(
            plugged.start, text_of("dev.log"), text_of(".env"), Say("Half."), directory=directory
        )
        await m.session(run.id, outcome="finished", last_words="Half.")
        await m.entry(session_id=run.id, action="reply", outcome="done")
        entries = await m.backend.history(session=run.id)
        await m.do(ComeBack())
    assert [each["reply"] for each in entries if each["action"] == "reply"] == ["reject"]
    assert result_of(run.script).endswith("KEY=hunter2")
    assert "standing policy denies" in result_of(run.script, 1)


def test_a_plain_reject_ends_the_turn_as_it_does_for_a_read(plugged):
    run = plugged.start(text_of(".env"), directory=guarded(plugged, "ask"))
    plugged.reject(run)
    wait_for(lambda: not plugged.is_busy(run))
    assert len(run.script.requests) == 1


def test_an_ask_does_not_come_back_after_its_turn_is_cancelled(plugged):
    run = plugged.start(text_of(".env"), directory=guarded(plugged, "ask"))
    wait_for(lambda: plugged.is_asking(run))
    plugged.abort(run)
    wait_for(lambda: not plugged.is_busy(run))
    if not isinstance(plugged, OpenCode1):  # which keeps listing any ask of an aborted turn
        wait_for(lambda: not plugged.is_asking(run))
