import asyncio

from PySide6.QtWidgets import QDialog, QWidget

from tests.support.qt import on_qt_loop, until
from unstick._ui.tasks import Tasks, finished


@on_qt_loop
async def test_a_task_ends_with_its_owner():
    owner = QWidget()
    task = Tasks(owner).start(asyncio.sleep(600))
    await asyncio.sleep(0)
    owner.deleteLater()
    await until(task.cancelled)


@on_qt_loop
async def test_an_error_in_a_task_is_logged(caplog):
    async def fail():
        raise ValueError("no such thing")

    owner = QWidget()
    Tasks(owner).start(fail())
    await until(lambda: "ValueError: no such thing" in caplog.text)


@on_qt_loop
async def test_a_dialog_can_be_awaited():
    dialog = QDialog()
    for close, accepted in [(dialog.accept, True), (dialog.reject, False)]:
        asyncio.get_running_loop().call_soon(close)
        assert await finished(dialog) is accepted
