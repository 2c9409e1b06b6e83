"""Carries out the actions that concern no one session or ask."""

from PySide6.QtCore import QPoint, QProcess
from PySide6.QtGui import QCursor

from unstick._core.requests import SetEnforce, Snooze
from unstick._ui import actions, plain, wording
from unstick._ui.actions import Action
from unstick._ui.desk import Desk
from unstick._ui.keys import show_keys
from unstick._ui.notices import Notice

_MAIN_MENU = (
    (actions.NEXT, actions.SOONEST, actions.FINISHED, actions.DETAILS, actions.HISTORY),
    (actions.SETTINGS, actions.SERVERS, actions.ADD_SERVER, actions.INSTALL),
    tuple(actions.SNOOZES),
    (actions.KEYS, actions.QUIT),
)


def show_main_menu(desk: Desk, perform: actions.Perform, top_right: QPoint) -> None:
    menu = actions.popup_menu(desk.window)
    for group in _MAIN_MENU:
        menu.addSeparator()
        for action in group:
            actions.add_to_menu(menu, action, perform)
    menu.popup(top_right - QPoint(menu.sizeHint().width(), 0))


async def carry_out(desk: Desk, action: Action) -> None:
    if action in actions.SNOOZES:
        await desk.submit(Snooze(actions.SNOOZES[action]), action.label)
        return
    match action:
        case actions.ENFORCE:
            await _flip_enforcement(desk)
        case actions.SETTINGS:
            await desk.open_settings("limits")
        case actions.SERVERS:
            await desk.open_settings("servers")
        case actions.ADD_SERVER:
            from unstick._ui.settings.servers import add_server

            await add_server(desk.link, desk.config_path, desk.window)
        case actions.INSTALL:
            _offer_installers(desk)
        case actions.DEMO:
            _open_demo(desk)
        case actions.KEYS:
            await show_keys(desk.window)


async def _flip_enforcement(desk: Desk) -> None:
    on = not (desk.picture.supervisor and desk.picture.supervisor["enforce"])
    desk.notices.withdraw("enforce")
    result = await desk.submit(SetEnforce(on), f"Turning enforcement {'on' if on else 'off'}")
    if result.done and on:  # it names what is about to be cancelled, so it stays until read
        desk.notices.flash("")
        desk.notices.post(Notice("enforce", wording.sentence(result.message)))


def _offer_installers(desk: Desk) -> None:
    from unstick._install.registry import all_installers

    menu = actions.popup_menu(desk.window)
    for target, installer in all_installers(desk.paths).items():
        item = menu.addAction(plain.caption(f"{installer.label}…"))
        item.setToolTip(plain.tooltip(installer.purpose))
        item.triggered.connect(lambda _=False, t=target: desk.tasks.start(desk.offer_install(t)))
    pointed = desk.window.frameGeometry().contains(QCursor.pos())
    menu.popup(QCursor.pos() if pointed else desk.window.frameGeometry().center())


def _open_demo(desk: Desk) -> None:
    from unstick._install.interface import own_command

    program, *arguments = own_command()
    started, _ = QProcess.startDetached(program, [*arguments, "demo"])
    desk.notices.flash("Opening the demo…" if started else "It did not start. Run: unstick demo")
