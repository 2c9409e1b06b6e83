"""Run coroutine tests on Qt's event loop, and act on widgets as a person does.

Stock pytest-asyncio never fires Qt's timers, so a window test is written as

    @on_qt_loop
    async def test_something(qtbot): ...

and takes only synchronous fixtures. Qt is imported on use, so other tests do not pay for it.
"""

import asyncio
import functools
import inspect
from contextlib import contextmanager

import pytest

HANGS_AFTER = 220  # pytest-timeout's signal cannot interrupt Qt's loop


@pytest.fixture
def qt_loop(qapp):
    from unstick._ui.widgets import theme

    qapp.setQuitOnLastWindowClosed(False)
    if not qapp.styleSheet():
        theme.follow_system(qapp)
    with loop_on(qapp) as loop:
        yield loop


@contextmanager
def loop_on(qapp):
    from PySide6.QtCore import QEvent

    from unstick._ui.event_loop import EventLoop

    with EventLoop(qapp) as loop:
        asyncio.set_event_loop(loop)
        yield loop
        if left := asyncio.all_tasks(loop):
            for task in left:
                task.cancel()
            loop.run_until_complete(asyncio.wait(left, timeout=10))
        qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    asyncio.set_event_loop(None)


def on_qt_loop(test):
    """Turn a coroutine test into one that runs on the `qt_loop` fixture."""

    @functools.wraps(test)
    def run(qt_loop, **fixtures):
        task = qt_loop.create_task(test(**fixtures))
        qt_loop.run_until_complete(asyncio.wait([task], timeout=HANGS_AFTER))
        if not task.done():
            for each in asyncio.all_tasks(qt_loop):
                each.print_stack()
            pytest.fail(f"still running after {HANGS_AFTER} s")
        task.result()

    own = inspect.signature(test)
    loop = inspect.Parameter("qt_loop", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    run.__signature__ = own.replace(parameters=[loop, *own.parameters.values()])
    del run.__wrapped__  # or pytest would take it for a coroutine
    return run


async def until(condition, timeout=60):
    """Wait for `condition()` to be true, and return its value."""
    deadline = asyncio.get_running_loop().time() + timeout
    while not (value := condition()):
        if asyncio.get_running_loop().time() > deadline:
            source = inspect.getsource(condition) if inspect.isfunction(condition) else condition
            pytest.fail(f"never became true: {str(source).strip()}")
        await asyncio.sleep(0.01)
    return value


def click(widget, point=None):
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    assert widget.isVisible()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or widget.rect().center())


def button(parent, text):
    """The visible button under `parent` whose caption or accessible name is `text`, or None."""
    from PySide6.QtWidgets import QAbstractButton

    for found in parent.findChildren(QAbstractButton):
        if found.isVisible() and text in (found.text().replace("&&", "&"), found.accessibleName()):
            return found
    return None


def texts(parent):
    """All that the visible labels and text boxes under `parent` say, a line each."""
    from PySide6.QtWidgets import QLabel, QPlainTextEdit

    from unstick._ui.reading.reader import Reader

    labels = [w.text() for w in parent.findChildren(QLabel) if w.isVisible()]
    boxes = [w.toPlainText() for w in parent.findChildren(QPlainTextEdit) if w.isVisible()]
    read = [w.text_in_view() for w in parent.findChildren(Reader) if w.isVisible()]
    return "\n".join(labels + boxes + read)


async def open_dialog(parent):
    """Wait for a dialog to open over `parent`, and return the topmost."""
    from PySide6.QtWidgets import QDialog

    return (await until(lambda: [d for d in parent.findChildren(QDialog) if d.isVisible()]))[-1]
