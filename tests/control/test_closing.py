import asyncio
import socket
from contextlib import suppress

import pytest

from unstick._control.server import serving


@pytest.mark.parametrize("turns", range(5))
async def test_a_caller_that_arrives_as_the_socket_closes_is_not_left_hanging(tmp_path, turns):
    with socket.socket(socket.AF_UNIX) as caller:
        async with serving(tmp_path / "s", None):
            caller.connect(str(tmp_path / "s"))
            for _ in range(turns):
                await asyncio.sleep(0)
        await asyncio.sleep(0)
        caller.setblocking(False)
        with suppress(ConnectionResetError):  # it was never accepted
            assert caller.recv(1) == b""
