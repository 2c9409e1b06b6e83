"""One supervisor, and one window, per home. A lock dies with its process, so none goes stale."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from unstick._core.api.backend import BackendError
from unstick._store.paths import Paths


class BusyError(BackendError):
    """Another process holds the lock."""


def lock_file(paths: Paths, role: str) -> Path:
    """Not in run/, which people delete."""
    return paths.state_dir / f".{role}.lock"


def busy(paths: Paths, role: str) -> BusyError:
    return BusyError(f"another Unstick {role} is running for {paths.state_dir}")


def inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


@contextmanager
def held(paths: Paths, role: str) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            paths.make_run_dir()
            lock = filelock.FileLock(lock_file(paths, role), mode=0o600, blocking=False)
            stack.enter_context(lock)
        except filelock.Timeout:
            raise busy(paths, role) from None
        except OSError as error:
            raise BackendError(f"{paths.run_dir} cannot be used: {error.strerror}") from error
        yield
