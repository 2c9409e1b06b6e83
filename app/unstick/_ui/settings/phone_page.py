"""The part of the settings for answering from a phone. Its buttons take effect at once."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QPixmap
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.requests import ReloadConfig
from unstick._core.model.config import Config, Phone
from unstick._phone import pairing
from unstick._phone.ntfy import PhoneError
from unstick._store.config_file import ConfigError
from unstick._ui.settings.fields import Duration, Switch
from unstick._ui.settings.pages import Page
from unstick._ui.tasks import Tasks
from unstick._ui.widgets.plain_text import label

_SUBSCRIBE = "In the ntfy app, subscribe to this topic. On Android, scan the code."


class PhonePage(Page):
    def __init__(self, backend: Backend, config: Config, config_path: Path) -> None:
        super().__init__()
        self._backend, self._path, self._phone = backend, config_path, config.phone
        self._tasks = Tasks(self)
        self._running: asyncio.Task[None] | None = None
        self._revealed = False  # the topic is a secret, and screens get shared

        self.server = QLineEdit(self._phone.server, placeholderText="such as https://ntfy.sh")
        self.access_token = QLineEdit(
            placeholderText="only if it has accounts; kept in the keyring"
        )
        self.access_token.setEchoMode(QLineEdit.EchoMode.Password)
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        for row, (name, edit) in enumerate(
            [("ntfy server", self.server), ("Access token", self.access_token)]
        ):
            edit.setAccessibleName(name)
            grid.addWidget(label(name), row, 0)
            grid.addWidget(edit, row, 1)

        buttons = QHBoxLayout()
        buttons.setSpacing(4)

        def button(caption: str, act: Callable[[], Awaitable[str]]) -> QPushButton:
            made = QPushButton(caption, autoDefault=False)
            made.clicked.connect(lambda: self._start(act))
            buttons.addWidget(made)
            return made

        self._set_up_button = button("Set up", self._set_up)
        self._once_set_up = [
            button("Send a test", self._test),
            button("New topic", lambda: self._set_up(new_topic=True)),
            button("Turn off", self._turn_off),
        ]
        buttons.addStretch()
        self._topic = label(selectable=True)
        self._status = label(wrap=True)
        self._problem = label(role="error", wrap=True, selectable=True)
        self.code = label()
        self.code.setAccessibleName("QR code that subscribes to the topic")

        left = QVBoxLayout()
        left.addWidget(label("On a phone, where you can answer too", "title"))
        left.addLayout(grid)
        left.addLayout(buttons)
        for each in (self._status, self._topic, self._problem):
            left.addWidget(each)
        left.addStretch()
        top = QHBoxLayout()
        top.setSpacing(18)
        top.addLayout(left, 1)
        top.addWidget(self.code, 0, Qt.AlignmentFlag.AlignTop)
        self.column.addLayout(top, 1)

        after = Duration(
            "Tell my phone after", ("phone", "after"), self._phone.after, Phone().after
        )
        self.form((after, "how long something goes unhandled first; at once while you are away"))
        self._allow = Switch(
            "Show commands, and offer Allow once", ("phone", "allow"), self._phone.allow
        )
        self.add(self._allow)
        self._who = label(role="muted", wrap=True)
        self.column.addWidget(self._who)
        self._allow.widget.toggled.connect(self._refresh)
        self.server.textChanged.connect(self._refresh)
        self.access_token.textChanged.connect(self._refresh)
        self._tell("A phone is set up." if self._phone.set_up else "No phone is set up.")

    def hideEvent(self, event: QHideEvent) -> None:
        if not self.window().isVisible():
            self._tasks.cancel()

    def _start(self, act: Callable[[], Awaitable[str]]) -> None:
        if self._running:
            self._running.cancel()  # a test that still waits
        self._running = self._tasks.start(self._run(act))

    async def _run(self, act: Callable[[], Awaitable[str]]) -> None:
        try:
            if (await self._backend.snapshot())["supervisor"]["demo"]:
                raise PhoneError("The demo sends nothing to a phone.")
            self._tell(await act())
        except (PhoneError, ConfigError, BackendError) as error:
            self._tell(problem=str(error))

    async def _set_up(self, *, new_topic: bool = False) -> str:
        self._phone = await pairing.set_up(
            self._path,
            self.server.text(),
            access_token=self.access_token.text(),
            new_topic=new_topic,
        )
        self._revealed = True
        self.server.setText(self._phone.server)
        self.access_token.clear()
        await self._reload()
        return f"{pairing.unreachable_warning(self._phone)} {_SUBSCRIBE}".strip()

    async def _test(self) -> str:
        self._tell("Sending a test…")
        sent = f"A test was sent. Press “{pairing.TEST_BUTTON}” on the phone."
        await pairing.round_trip(self._phone, pairing.TEST_WAIT, lambda: self._tell(sent))
        return "The press arrived: the phone works."

    async def _turn_off(self) -> str:
        self._phone, self._revealed = pairing.turn_off(self._path), False
        await self._reload()
        return "The phone is off."

    async def _reload(self) -> None:
        if not (result := await self._backend.submit(ReloadConfig(), "window")).done:
            raise PhoneError(f"Saved, but not yet in force: {result.message}")

    def _tell(self, status: str = "", problem: str = "") -> None:
        for widget, text in ((self._status, status), (self._problem, problem)):
            widget.setText(text)
            widget.setVisible(bool(text))
        self._topic.setText(self._phone.topic if self._revealed else "")
        self._topic.setVisible(self._revealed)
        self.code.setPixmap(_picture(self._phone) if self._revealed else QPixmap())
        self.code.setVisible(self._revealed)
        self._refresh()

    def _refresh(self) -> None:
        phone = self._phone
        saved = phone.set_up and self.server.text() == phone.server and not self.access_token.text()
        self._set_up_button.setText("Show the code" if saved else "Set up")
        for each in self._once_set_up:
            each.setEnabled(saved)
        allow = self._allow.widget.isChecked()
        self._who.setText(pairing.who_can_press(replace(phone, allow=allow)))


def _picture(phone: Phone) -> QPixmap:
    png, picture = BytesIO(), QPixmap()
    pairing.qr_code(phone).save(png, kind="png", scale=4)
    picture.loadFromData(png.getvalue())
    return picture
