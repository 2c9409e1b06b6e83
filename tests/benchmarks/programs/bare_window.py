"""Baseline: the least that a Qt program with qasync and httpx does to show a window."""

import asyncio

import httpx
import qasync
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow


async def main():
    async with httpx.AsyncClient(trust_env=False):
        window = QMainWindow()
        window.setCentralWidget(QLabel("Nothing is running."))
        window.resize(1100, 700)
        window.show()
        await asyncio.Event().wait()


with qasync.QEventLoop(QApplication([])) as loop:
    loop.run_until_complete(main())
