"""`unstick install` and `uninstall`: a module per target, each an `Installer`.

May import `_core`, `_store` and `_runtimes`.
"""
