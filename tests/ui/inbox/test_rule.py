"""A rule made from an ask covers that ask, and more only if the person widens it."""

from contextlib import asynccontextmanager

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from tests.support.qt import button, click, on_qt_loop, texts
from tests.support.rows import ask_row, supervisor_row
from tests.support.window import fed_window
from unstick._adapters.ask_builders import shell_ask
from unstick._core.approval.policy import verdict
from unstick._core.model.config import Policy
from unstick._store.config_file import load_config


@asynccontextmanager
async def making_a_rule(home, command, **changes):
    """The open dialog. The rule is saved on leaving."""
    config = home / "config.toml"
    config.write_text("")
    asks = [ask_row(command=command, patterns=[command], **changes)]
    supervisor = supervisor_row(config_path=str(config))
    async with fed_window(home, asks=asks, supervisor=supervisor) as person:
        click(button(await person.card(), "More for this ask"))
        await person.pick("Make a rule")
        yield await person.dialog()
        await person.confirm("Save rule")


def allows(home, line):
    rules = load_config(home / "config.toml").asks.rules
    found = verdict(shell_ask("a", "s", line), "/code/shop", rules, Policy.PROMPT)
    return found.action is Policy.ALLOW


@pytest.mark.parametrize(
    ("command", "other"),
    [
        ("rm *.pyc", "rm -rf src x.pyc"),
        ("cat /etc/host? > hosts", "cat /etc/hosts > hosts"),
        ("python - <<'E'\n*\nE", "python - <<'E'\nimport os\nE"),
    ],
)
@on_qt_loop
async def test_a_rule_saved_as_offered_allows_only_its_ask(tmp_path, command, other):
    async with making_a_rule(tmp_path, command) as dialog:
        assert "It allows only this command" in str(texts(dialog))
    assert allows(tmp_path, command)
    assert not allows(tmp_path, other)


@on_qt_loop
async def test_typing_a_wildcard_widens_that_line_alone_and_shows_how_far(tmp_path):
    async with making_a_rule(tmp_path, "rm *.pyc && git push") as dialog:
        patterns = dialog.findChild(QPlainTextEdit)
        patterns.setPlainText("rm -f *.pyc\ngit push")
        assert "It also allows" not in str(texts(dialog))
        patterns.setPlainText("git push *")
        assert "It also allows" in str(texts(dialog))
        patterns.setPlainText("rm *.pyc\ngit push *")
        assert "It also allows, for example: git push -rf" in str(texts(dialog))
    assert allows(tmp_path, "git push --force")
    assert not allows(tmp_path, "rm -rf src x.pyc")


@on_qt_loop
async def test_the_asks_own_wildcards_can_be_made_to_count(tmp_path):
    async with making_a_rule(tmp_path, "rm *.pyc") as dialog:
        button(dialog, "Treat the ask's own * and ? as wildcards too").click()
        assert "rm -rf src x.pyc" in str(texts(dialog))
    assert allows(tmp_path, "rm a.pyc")


@on_qt_loop
async def test_it_says_when_no_rule_can_allow_the_ask(tmp_path):
    async with making_a_rule(tmp_path, "echo $HOME") as dialog:
        assert "would not decide this ask: rules do not understand “$HOME”" in str(texts(dialog))


@on_qt_loop
async def test_a_rule_can_hold_for_a_repository_with_its_worktrees(tmp_path):
    repo = {"name": "shop", "root": "/code/main", "branch": "tax", "checkout": "/code/shop"}
    async with making_a_rule(tmp_path, "make", repo=repo) as dialog:
        button(dialog, "And in the rest of shop, with all its worktrees").click()
    (rule,) = load_config(tmp_path / "config.toml").asks.rules
    assert (rule.repository, rule.directory) == ("/code/main", None)
