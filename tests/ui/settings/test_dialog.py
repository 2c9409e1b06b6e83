import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QWidget

from tests.support.canned import CannedBackend, cells
from tests.support.monitor import monitor
from tests.support.qt import button, click, on_qt_loop, open_dialog, texts, until
from tests.support.rows import ask_row, supervisor_row
from unstick._core.api.requests import ReloadConfig, Result
from unstick._core.model.config import Away, Budget, Policy, Rule
from unstick._install.autostart import autostart_enabled
from unstick._install.desktop import DesktopInstaller
from unstick._runtimes.demo.source import DemoSource
from unstick._store.config_edit import add_rules
from unstick._store.config_file import load_config
from unstick._ui.settings.dialog import SettingsDialog

CONFIG = """\
# Mine.
[limits]
step = 5432   # odd, on purpose
stall = "2m"  # patient

[limits.models]
"ollama/*" = { stall = "25m" }

[[asks.rules]]
permission = "bash"
action = "Deny"  # by default

[[asks.rules]]
permission = "bash"
pattern = "ls *"
action = "allow"
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    (tmp_path / "config.toml").write_text(CONFIG)
    return tmp_path / "config.toml"


async def opened(qtbot, path, page="limits", backend=None):
    dialog = SettingsDialog(
        backend or CannedBackend(), path, DesktopInstaller(()).set_autostart, None, page
    )
    qtbot.addWidget(dialog)
    dialog.open()
    await until(dialog.isActiveWindow)
    return dialog


def named(dialog, name):
    return next(w for w in dialog.findChildren(QWidget) if w.accessibleName() == name)


def type_over(widget, text):
    widget.selectAll()
    QTest.keyClick(widget, Qt.Key.Key_Delete)
    QTest.keyClicks(widget, text)


async def saved(dialog):
    click(button(dialog, "Save"))
    await until(lambda: not dialog.isVisible())


async def refused(dialog, words):
    click(button(dialog, "Save"))
    await until(lambda: words in texts(dialog))
    assert dialog.isVisible()


@on_qt_loop
async def test_only_the_changed_key_is_written(qtbot, path):
    path.write_bytes(b"\xef\xbb\xbf" + CONFIG.replace("\n", "\r\n").encode())
    before, backend = path.read_bytes(), CannedBackend()
    dialog = await opened(qtbot, path, backend=backend)
    type_over(named(dialog, "Stall"), " 90s ")
    await saved(dialog)
    assert path.read_bytes() == before.replace(b'"2m"', b'"90s"')
    assert backend.submitted == [ReloadConfig()]


@on_qt_loop
async def test_saving_nothing_creates_no_file_and_an_emptied_field_is_the_default(qtbot, path):
    await saved(await opened(qtbot, path.with_name("absent.toml")))
    assert not path.with_name("absent.toml").exists()
    dialog = await opened(qtbot, path)
    type_over(named(dialog, "Step"), "")
    await saved(dialog)
    assert load_config(path).limits.step == 600


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Turn", "soon", "Turn: 'soon' is not a duration"),
        ("Turn", "-5m", "negative"),
        ("Attempts", "0", "retry.attempts"),
        ("Attempts", "two", "not a whole number"),
    ],
)
@on_qt_loop
async def test_a_bad_value_is_named_and_nothing_is_written(qtbot, path, name, text, words):
    dialog = await opened(qtbot, path)
    type_over(named(dialog, "Stall"), "1m")
    type_over(named(dialog, name), text)
    await refused(dialog, words)
    assert path.read_text() == CONFIG and named(dialog, name).text() == text


@on_qt_loop
async def test_renewing_limits_loops_and_amounts_as_people_type_them(qtbot, path):
    dialog = await opened(qtbot, path)
    renew = "Count Step and Subagent from the last progress, and not from their start"
    button(dialog, renew).click()
    for name, text in (("Stop a loop after", "8"), ("Dollars", "$1,500.50"), ("Tokens", "5M")):
        type_over(named(dialog, name), text)
    await saved(dialog)
    config = load_config(path)
    assert (config.limits.renew, config.away.repeats) == (False, 8)
    assert (config.budget.cost, config.budget.tokens) == (1500.5, 5_000_000)


@on_qt_loop
async def test_limits_by_tool_and_model_are_typed_into_tables(qtbot, path):
    dialog = await opened(qtbot, path)
    named(dialog, "By model").item(0, 1).setText("1h")
    click(button(dialog, "Add a tool limit"))
    QTest.keyClicks(dialog.focusWidget(), "github_*")
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Tab)
    QTest.keyClicks(dialog.focusWidget(), "5m")
    await saved(dialog)  # with the cell still being edited
    limits = load_config(path).limits
    assert limits.tools == {"github_*": 300}
    assert limits.models == {"ollama/*": {"stall": 1500, "step": 3600}}


@on_qt_loop
async def test_a_rule_made_from_the_keyboard_is_in_force_once_saved(qtbot, path):
    async with monitor(path.parent, "", discover=True, sources=[DemoSource()]) as m:
        edit = await m.ask(permission="edit")
        dialog = await opened(qtbot, path, "rules", m.backend)
        QTest.keyClick(button(dialog, "Add a rule"), Qt.Key.Key_Space)
        for text in ("edit", "src/*"):
            type_over(dialog.focusWidget(), text)
            QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Tab)
        assert isinstance(dialog.focusWidget(), QComboBox)
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Down)
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
        await until(lambda: dialog.focusWidget() is named(dialog, "Rules"))
        assert dialog.isVisible() and path.read_text() == ""
        await saved(dialog)
        assert load_config(path).asks.rules == (Rule("edit", Policy.ALLOW, "src/*"),)
        await m.entry(ask_id=edit["id"], actor="rule", reply="once", outcome="done")


@on_qt_loop
async def test_rules_are_reordered_with_their_comments(qtbot, path):
    dialog = await opened(qtbot, path, "rules")
    named(dialog, "Rules").setCurrentCell(1, 0)
    click(button(dialog, "Move the rule up"))
    await saved(dialog)
    assert [rule.pattern for rule in load_config(path).asks.rules] == ["ls *", "*"]
    assert 'action = "Deny"  # by default' in path.read_text()


@on_qt_loop
async def test_an_emptied_pattern_never_becomes_allow_everything(qtbot, path):
    dialog = await opened(qtbot, path, "rules")
    named(dialog, "Rules").item(1, 1).setText("")
    dialog.tabs.setCurrentIndex(0)
    await refused(dialog, "Rule 2 needs")
    assert dialog.tabs.currentIndex() == 1 and path.read_text() == CONFIG


@on_qt_loop
async def test_a_rule_added_elsewhere_meanwhile_is_never_lost(qtbot, path):
    editing, other = await opened(qtbot, path, "rules"), await opened(qtbot, path)
    add_rules(path, [Rule("read", Policy.DENY)])
    type_over(named(other, "Turn"), "2h")
    await saved(other)
    named(editing, "Rules").setCurrentCell(0, 0)
    click(button(editing, "Remove the rule"))
    await refused(editing, "have changed")
    assert len(load_config(path).asks.rules) == 3


@on_qt_loop
async def test_notifications_and_start_at_login(qtbot, path):
    dialog = await opened(qtbot, path, "notifications")
    login = button(dialog, "Start Unstick at login, in the tray")
    await until(login.isEnabled)
    login.click()
    button(dialog, "Also when a run finishes").click()
    named(dialog, "Away URLs").setPlainText(" json://127.0.0.1/a \n\njson://127.0.0.1/b")
    await saved(dialog)
    notify = load_config(path).notify
    assert notify.finished and notify.urls == ("json://127.0.0.1/a", "json://127.0.0.1/b")
    assert autostart_enabled()


@on_qt_loop
async def test_the_demo_cannot_start_at_login(qtbot, path):
    backend = CannedBackend(supervisor=supervisor_row(demo=True))
    dialog = await opened(qtbot, path, "notifications", backend)
    await until(lambda: "the demo" in texts(dialog))
    assert not button(dialog, "Start Unstick at login, in the tray").isEnabled()


@on_qt_loop
async def test_a_broken_file_is_named_and_left_alone(qtbot, path):
    path.write_text("[limits]\nstpe = 1\n")
    dialog = await opened(qtbot, path)
    assert "limits.stpe" in texts(dialog) and not button(dialog, "Save").isEnabled()


@on_qt_loop
async def test_a_reload_that_fails_is_told(qtbot, path):
    backend = CannedBackend()
    backend.result = Result(False, "nothing answers")
    dialog = await opened(qtbot, path, backend=backend)
    type_over(named(dialog, "Turn"), "2h")
    await refused(dialog, "Saved, but not yet in force: nothing answers")


@on_qt_loop
async def test_tab_reaches_every_control_in_reading_order_and_each_has_a_name(qtbot, path):
    dialog = await opened(qtbot, path)
    for page in range(dialog.tabs.count()):
        dialog.tabs.setCurrentIndex(page)
        dialog.tabs.tabBar().setFocus()
        visited = []
        while dialog.focusWidget() is not button(dialog, "Save") and len(visited) < 40:
            QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Tab)
            visited.append(dialog.focusWidget())
        assert visited[-1] is button(dialog, "Save")
        assert set(dialog.tabs.currentWidget().findChildren(QLineEdit)) <= set(visited)
        for each in visited:
            assert each.accessibleName() or (isinstance(each, QAbstractButton) and each.text())
        bottoms = [each.mapTo(dialog, each.rect().bottomLeft()).y() for each in visited]
        assert page == 0 or bottoms == sorted(bottoms)  # the first has tables side by side


@on_qt_loop
async def test_turning_a_rule_into_an_allow_spells_out_its_pattern(qtbot, path):
    dialog = await opened(qtbot, path, "rules")
    named(dialog, "Rules").item(0, 2).setText("allow")
    await saved(dialog)
    assert load_config(path).asks.rules[0] == Rule("bash", Policy.ALLOW, "*")


@on_qt_loop
async def test_enter_in_a_field_saves(qtbot, path):
    dialog = await opened(qtbot, path)
    field = next(f for f in dialog.findChildren(QLineEdit) if f.text() == "2m")
    field.setText("7m")
    QTest.keyClick(field, Qt.Key.Key_Return)
    await until(lambda: not dialog.isVisible())
    assert load_config(path).limits.stall == 420


@on_qt_loop
async def test_budgets_away_and_the_usage_limit(qtbot, path):
    dialog = await opened(qtbot, path, "budgets")
    type_over(named(dialog, "Dollars"), "1e3")
    await refused(dialog, "Dollars: '1e3' is not US dollars")
    for name, text in {"Dollars": " $2.50", "Tokens": "5000", "Repeats": "1"}.items():
        type_over(named(dialog, name), text)
    await refused(dialog, "budget.repeats")
    type_over(named(dialog, "Repeats"), "8")
    button(dialog, "When it resets, prompt the session once to go on").click()
    dialog.tabs.setCurrentIndex(dialog.tabs.currentIndex() + 1)
    button(dialog, "Enforce deadlines and budgets").click()
    button(dialog, "Ask me").click()
    type_over(named(dialog, "Wait for my phone"), "2m")
    await saved(dialog)
    config = load_config(path)
    assert (config.budget, config.retry.after_reset) == (Budget(2.5, 5000, 0, 8), True)
    assert (config.away, config.asks.policy) == (Away(False, Policy.PROMPT, 120), Policy.PROMPT)


@on_qt_loop
async def test_a_rule_stays_exact_through_edits_until_that_is_changed(qtbot, path):
    add_rules(path, [Rule("bash", Policy.DENY, "rm *.o", exact=True)])
    dialog = await opened(qtbot, path, "rules")
    rules = named(dialog, "Rules")
    assert [row[2::2] for row in cells(rules)] == [
        ["reject", "wildcards"],
        ["allow", "wildcards"],
        ["reject", "exact"],
    ]
    rules.item(2, 1).setText("rm *.a")
    rules.item(2, 2).setText("allow")
    rules.setCurrentCell(2, 0)
    click(button(dialog, "Move the rule up"))
    await saved(dialog)
    assert load_config(path).asks.rules[1] == Rule("bash", Policy.ALLOW, "rm *.a", exact=True)

    dialog = await opened(qtbot, path, "rules")
    named(dialog, "Rules").item(1, 4).setText("wildcards")
    named(dialog, "Rules").item(2, 4).setText("exact")
    await saved(dialog)
    assert [rule.exact for rule in load_config(path).asks.rules] == [False, False, True]


@pytest.mark.parametrize(
    ("page", "away", "choice", "words"),
    [
        ("rules", None, "Reject", "1 waiting ask will be rejected"),
        ("away", {"since_at": 1, "until_at": None}, "Allow", "1 waiting ask will be ALLOWED"),
    ],
)
@on_qt_loop
async def test_a_new_policy_first_lists_the_asks_it_answers(qtbot, path, page, away, choice, words):
    backend = CannedBackend(asks=[ask_row()], supervisor=supervisor_row(away=away))
    dialog = await opened(qtbot, path, page, backend)
    button(dialog, choice).click()
    for answer in ("Back", "Change it"):
        click(button(dialog, "Save"))
        warning = await open_dialog(dialog)
        assert words in texts(warning) and cells(warning.table)[0][0] == "git push"
        assert path.read_text() == CONFIG
        click(button(warning, answer))
    await until(lambda: not dialog.isVisible())
    assert path.read_text().count("policy =") == 1 and backend.submitted == [ReloadConfig()]
