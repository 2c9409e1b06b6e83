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
from unstick._ui.event_loop import EventLoop
from unstick._ui.widgets import theme
from unstick._ui.window import Window

SCENES = (TOUR, "empty", "calm", "busy", "diff", "lost")
THEMES = {"light": theme.LIGHT, "dark": theme.DARK}
ANSWERED = "Fix invoice rounding"
SIZES = {"": (1240, 980), "-small": (800, 500)}


def session(window: Window, title: str) -> str:
    return next(id for id, row in window.view_model.sessions.items() if row["title"] == title)


TOUR_VIEWS: dict[str, Callable[[Window], object] | None] = {
    "window": lambda window: window.workspace.sessions.reveal(session(window, ANSWERED)),
    "conversation": lambda window: window.workspace.read_all(session(window, ANSWERED)),
    "changes": lambda window: window.perform(actions.CHANGES),
    "report": lambda window: window.perform(actions.REPORT),
}


async def photograph(app: QApplication, scene: str, folder: Path, sizes: list[str]) -> None:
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
            await asyncio.sleep(4)
            for name, prepare in (TOUR_VIEWS if scene == TOUR else {scene: None}).items():
                if prepare:
                    prepare(window)
                for size, (scheme, colours) in product(sizes, THEMES.items()):
                    theme.apply(app, colours)
                    window.resize(*SIZES[size])
                    await asyncio.sleep(0.9)
                    window.grab().save(str(folder / f"{name}-{scheme}{size}.png"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--small", action="store_true", help="the tour at 800×500 too")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    app = QApplication([])
    app.setQuitOnLastWindowClosed(False)
    theme.follow_system(app)
    scenes = SCENES if arguments.all else SCENES[:1]
    sizes = list(SIZES) if arguments.all or arguments.small else [""]
    with EventLoop(app) as loop:
        asyncio.set_event_loop(loop)
        for scene in scenes:
            loop.run_until_complete(photograph(app, scene, arguments.folder, sizes))


if __name__ == "__main__":
    main()
