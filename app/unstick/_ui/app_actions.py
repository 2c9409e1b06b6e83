"""Carries out the actions that concern no one session or ask."""

import time

from PySide6.QtCore import QPoint, QProcess
from PySide6.QtGui import QCursor

from unstick._core.api import figures
from unstick._core.api.requests import ComeBack, SetEnforce, Snooze
from unstick._ui import actions
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice
from unstick._ui.keys import show_keys
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import Scheme

_MAIN_MENU = (
    (actions.NEXT, actions.SOONEST, actions.FINISHED, actions.DETAILS),
    (actions.REPORT, actions.HISTORY),
    (actions.CONNECT, actions.SETTINGS),
    (actions.AWAY, *actions.SNOOZES),
    tuple(actions.SCHEMES),
    (actions.KEYS, actions.QUIT),
)


def show_main_menu(
    context: Context, perform: actions.Perform, top_right: QPoint, scheme: Scheme
) -> None:
    menu, supervisor = actions.popup_menu(context.window), context.view_model.supervisor
    snoozed = bool(supervisor and (supervisor["snoozed_until"] or 0) > time.time())
    for group in _MAIN_MENU:
        menu.addSeparator()
        for action in group:
            if action is actions.WAKE and not snoozed:
                continue
            item = actions.add_to_menu(menu, action, perform)
            item.setCheckable(action in actions.SCHEMES)
            item.setChecked(actions.SCHEMES.get(action) == scheme)
    menu.popup(top_right - QPoint(menu.sizeHint().width(), 0))


async def carry_out(context: Context, action: UiAction) -> None:
    if action in actions.SNOOZES:
        await context.submit(Snooze(actions.SNOOZES[action]), action.label)
        return
    supervisor = context.view_model.supervisor
    match action:
        case actions.ENFORCE:
            await _flip_enforcement(context)
        case actions.AWAY if not (supervisor and supervisor["away"]):
            from unstick._ui.away.dialog import go_away

            await go_away(context)
        case actions.AWAY | actions.COME_BACK:
            await context.submit(ComeBack(), "Coming back")
        case actions.SETTINGS:
            await context.open_settings()
        case actions.ADD_SERVER:
            from unstick._ui.settings.servers import add_server

            await add_server(context.backend, context.config_path, context.window)
        case actions.DEMO:
            _open_demo(context)
        case actions.KEYS:
            await show_keys(context.window)


async def _flip_enforcement(context: Context) -> None:
    on = not (context.view_model.supervisor and context.view_model.supervisor["enforce"])
    context.notices.withdraw("enforce")
    result = await context.submit(SetEnforce(on), f"Turning enforcement {'on' if on else 'off'}")
    if result.done and on:  # it names what is about to be cancelled, so it stays until read
        context.notices.flash("")
        context.notices.post(Notice("enforce", figures.sentence(result.message)))


def offer_installers(context: Context) -> None:
    menu = actions.popup_menu(context.window)
    for target, installer in context.installers.items():
        item = menu.addAction(plain_text.caption(f"{installer.label}…"))
        item.setToolTip(plain_text.tooltip(installer.purpose))
        item.triggered.connect(
            lambda _=False, t=target: context.tasks.start(context.offer_install(t))
        )
    pointed = context.window.frameGeometry().contains(QCursor.pos())
    menu.popup(QCursor.pos() if pointed else context.window.frameGeometry().center())


def _open_demo(context: Context) -> None:
    from unstick._install.installer import own_command

    program, *arguments = own_command()
    started, _ = QProcess.startDetached(program, [*arguments, "demo"])
    context.notices.flash("Opening the demo…" if started else "It did not start. Run: unstick demo")
