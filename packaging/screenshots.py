"""Photograph the real window on the demo's simulated agents.

tests/isolate xvfb-run -s "-screen 0 2560x1600x24" python packaging/screenshots.py docs/images

By default it takes the manual's pictures. With --all it takes every scene, light and dark, in both
sizes. Set QT_SCALE_FACTOR=2 for a high-density screen.
"""

import argparse
import asyncio
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication

from unstick._cli.start_supervisor import supervising
from unstick._runtimes.demo.scenes import TOUR, TOUR_CONFIG
from unstick._runtimes.demo.source import DemoSource
from unstick._runtimes.registry import all_installers
from unstick._store.paths import Paths
from unstick._supervisor.options import Options
from unstick._ui import actions
from unstick._ui.app import opened_window
from unstick._ui.detail.conversation_pieces import FOLD, TODO
from unstick._ui.event_loop import EventLoop
from unstick._ui.widgets import theme
from unstick._ui.window import Window

SCENES = (TOUR, "empty", "calm", "busy", "diff", "lost")
THEMES = {"light": theme.LIGHT, "dark": theme.DARK}
ANSWERED = "Fix invoice rounding"
IN_THE_MANUAL = {  # with their heights
    "window-light": 980,
    "window-dark": 980,
    "conversation-light": 750,
    "changes-dark": 680,
    "report-light": 760,
}
SIZES = {"": (1240, 980), "-small": (800, 500)}


def session(window: Window, title: str) -> str:
    return next(id for id, row in window.view_model.sessions.items() if row["title"] == title)


def unfold(window: Window, title: str) -> None:
    window.workspace.read_all(session(window, title))
    if window.workspace.detail:
        window.workspace.detail.conversation.reader.activated.emit(FOLD + TODO)


TOUR_VIEWS: dict[str, Callable[[Window], object]] = {
    "window": lambda window: window.workspace.sessions.reveal(session(window, ANSWERED)),
    "conversation": lambda window: unfold(window, ANSWERED),
    "changes": lambda window: window.perform(actions.CHANGES),
    "subagents": lambda window: window.workspace.read_all(session(window, "Refactor checkout")),
    "denied": lambda window: window.workspace.read_all(session(window, "Ship the hotfix")),
    "report": lambda window: window.perform(actions.REPORT),
    "agents": lambda window: window.perform(actions.CONNECT),
}


async def photograph(app: QApplication, scene: str, folder: Path, *, every: bool) -> None:
    with tempfile.TemporaryDirectory() as home:
        paths, source = Paths.under(Path(home)), DemoSource(scene)
        if scene == TOUR:
            paths.config.write_text(TOUR_CONFIG)
        options = Options(demo=scene != "empty")
        async with opened_window(
            lambda: supervising(paths, options, [source]), paths, all_installers(paths)
        ) as window:
            QCursor.setPos(QPoint(2500, 1590))
            window.resize(*SIZES[""])
            async with asyncio.timeout(60):
                while scene == TOUR and "your_turn" not in window.view_model.needs.values():
                    await asyncio.sleep(0.1)
            await asyncio.sleep(1 if scene == TOUR else 4)
            for view, prepare in (TOUR_VIEWS if scene == TOUR else {scene: id}).items():
                prepare(window)
                await asyncio.sleep(1)
                for size, (scheme, colours) in product(SIZES, THEMES.items()):
                    if (name := f"{view}-{scheme}{size}") in IN_THE_MANUAL or every:
                        theme.apply(app, colours)
                        window.resize(*SIZES[size])
                        if name in IN_THE_MANUAL:
                            window.resize(window.width(), IN_THE_MANUAL[name])
                        await asyncio.sleep(0.8)
                        window.grab().save(str(folder / f"{name}.png"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--scene", action="append", choices=SCENES, help="only this, in full")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    app = QApplication([])
    app.setQuitOnLastWindowClosed(False)
    theme.follow_system(app)
    with EventLoop(app) as loop:
        asyncio.set_event_loop(loop)
        every = bool(arguments.all or arguments.scene)
        for scene in arguments.scene or (SCENES if every else [TOUR]):
            loop.run_until_complete(photograph(app, scene, arguments.folder, every=every))


if __name__ == "__main__":
    main()
