import pytest

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, server_row, session_row, update
from tests.support.window import fed_window
from unstick._core.api.row_cache import RowCache
from unstick._ui import actions
from unstick._ui.onboarding.checklist import Checklist

ABLE = ["see_progress", "reply", "cancel_turn"]
PANE = {"pid": 41, "tty": "/dev/pts/3", "multiplexer": "tmux", "pane": "work:2.1", "others": []}
LISTED = server_row(label="Claude Code", install="claude-code")


def unreachable(pid, directory):
    row = {"label": "OpenCode 1", "advice": "It opened no port.", "install": "opencode"}
    row |= {"host": None}
    return row | {"pid": pid, "directory": directory}


@pytest.fixture
def home(tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("u")  # short, for the plugins' sockets


@on_qt_loop
async def test_it_opens_once_installs_all_and_ticks_each_agent_off(home, state):
    rows = {
        "servers": [LISTED],
        "sessions": [session_row(terminal=PANE, state="idle", needs_you="your_turn")],
        "unreachable": [unreachable(4_999_999, "/code/api")],
    }
    plugins = [home / ".claude/skills/unstick", home / ".config/opencode/plugins/unstick.js"]
    async with fed_window(state, **rows) as person:
        connect = await until(lambda: button(person.window, "Connect them all"))
        view = person.window.connecting
        await until(lambda: all(str(plugin) in texts(view) for plugin in plugins))
        assert "It is only listed" in texts(view) and "It cannot be reached" in texts(view)
        assert "Codex" not in texts(view) and not any(plugin.exists() for plugin in plugins)

        click(connect)
        await until(lambda: "Now restart or reload 2 agents" in texts(view))
        assert all(plugin.exists() for plugin in plugins)
        assert person.window.context.installed == {"claude-code", "opencode"}
        for words in ("/code/shop · tmux work:2.1 · pid 41", "/code/api · pid 4999999"):
            await until(lambda: words in texts(view))  # noqa: B023
        assert "/reload-plugins" in texts(view) and "Restart OpenCode" in texts(view)

        reloaded = LISTED | {"install": None, "abilities": ABLE}
        person.backend.state |= {"servers": [reloaded], "unreachable": []}
        await until(lambda: "Closed." in texts(view) and "Connected." in texts(view))
        assert "reload 1 agent" in texts(view)
        restarted = server_row("new", label="OpenCode 1", abilities=ABLE)
        person.backend.state["servers"] = [reloaded, restarted]
        await until(lambda: texts(view).count("Connected.") == 2)
        assert "Every running agent is connected" in texts(view)
        click(button(view, "Done"))
        assert person.inbox.isVisible()

    async with fed_window(state, **rows) as person:
        assert person.inbox.isVisible()


@on_qt_loop
async def test_an_idle_agent_is_offered_and_one_failure_stops_no_other(home, state):
    for program in ("claude", "codex", "opencode"):
        (home / "bin" / program).touch(0o755)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("[broken")
    async with fed_window(state, servers=[]) as person:
        click(button(person.window, "Connect agents…"))
        view = person.window.connecting
        (await until(lambda: button(view, "Install: OpenCode plugin"))).click()
        click(button(view, "Connect"))
        await until(lambda: "unstick uninstall claude-code" in texts(view))
        assert "Not installed: Codex wait tool and hook" in texts(view)
        assert person.window.context.installed == {"claude-code"}
        assert not (home / ".config").exists()


@on_qt_loop
async def test_it_does_not_open_over_a_waiting_ask(home, state):
    async with fed_window(state, servers=[LISTED], asks=[ask_row()]) as person:
        assert person.inbox.isVisible()
        person.feed(removed_asks=["per_1"])
        await until(lambda: button(person.window, "Connect them all"))
        person.window.perform(actions.BACK)
        person.window.sync()
        assert person.inbox.isVisible()


@on_qt_loop
async def test_it_opens_when_the_waiting_ask_is_what_needs_the_plugin(home, state):
    ask = ask_row(off={"reason": "its plugin is missing", "install": "claude-code"})
    async with fed_window(state, servers=[LISTED], asks=[ask]) as person:
        await until(lambda: button(person.window, "Connect them all"))


@on_qt_loop
async def test_it_closes_again_if_the_agent_was_only_starting(home, state):
    async with fed_window(state, unreachable=[unreachable(4_999_999, "/code/api")]) as person:
        await until(lambda: button(person.window, "Connect them all"))
        person.backend.state["unreachable"] = []
        await until(person.inbox.isVisible)
        person.window.perform(actions.CONNECT)
        person.window.sync()
        assert person.window.connecting.isVisible()


def lines(checklist, **rows):
    cache = RowCache()
    cache.apply(update(**rows))
    checklist.update(cache)
    return [(agent.directories, agent.state) for agent in checklist.agents]


def test_only_a_newcomer_in_the_same_directory_ticks_a_terminal_off():
    old, new = (server_row(id, label="OpenCode 1", abilities=ABLE) for id in ("old", "new"))
    checklist = Checklist()
    lines(checklist, servers=[old], unreachable=[unreachable(1, "/a"), unreachable(2, "/b")])
    sessions = [session_row(server="new", directory="/b")]
    assert lines(checklist, servers=[old, new], sessions=sessions) == [
        (("/a",), "closed"),
        (("/b",), "connected"),
        ((), "connected"),
    ]


def test_a_plugin_that_is_not_loaded_or_is_elsewhere_is_not_ticked_off():
    far = server_row("far", url="https://box.example", install="opencode", abilities=ABLE)
    checklist = Checklist()
    shown = lines(checklist, servers=[LISTED | {"install": None}, far])
    assert [state for _, state in shown] == ["unseen", "partial"]
    assert checklist.agents[1].install is None and "own machine" in checklist.agents[1].lacks
