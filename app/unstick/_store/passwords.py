"""Servers' passwords: from the environment, or the system keyring. Never from a file of ours."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future

_SERVICE = "unstick"


def from_environment(variables: Iterable[str]) -> list[str]:
    return [password for name in variables if (password := os.environ.get(name))]


async def from_keyring(url: str) -> str | None:
    import keyring.errors

    try:
        return await _in_a_thread(lambda: keyring.get_password(_SERVICE, url))
    except keyring.errors.KeyringError:
        return None


async def store(url: str, password: str) -> bool:
    """False if there is no keyring, or it is locked."""
    import keyring.errors

    try:
        await asyncio.to_thread(keyring.set_password, _SERVICE, url, password)
    except keyring.errors.KeyringError:
        return False
    return True


async def _in_a_thread(read: Callable[[], str | None]) -> str | None:
    """A locked keyring waits for a person, which in the loop's own threads would hold up exit."""
    answer: Future[str | None] = Future()
    answer.set_running_or_notify_cancel()

    def run() -> None:
        try:
            answer.set_result(read())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(answer)
