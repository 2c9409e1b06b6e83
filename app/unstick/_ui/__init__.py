"""The window, in Qt on qasync.

It shows a `Backend`'s rows and submits requests to it. It knows no runtime by name.

Never call `exec()` on a dialog or menu: under qasync a nested loop kills the tasks that wake
meanwhile. Use `tasks.finished(dialog)` and `QMenu.popup`.
"""
