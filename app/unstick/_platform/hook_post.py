"""`unstick --hook SOCKET ROUTE`: post an agent's hook event, and print the answer if there is one.

The agent waits meanwhile, so this loads no HTTP library. With no supervisor it prints nothing.
"""

import select
import socket
import sys

_USUALLY_WITHIN = 0.5  # seconds
_PATIENCE = 12.0


def forward(path: str, route: str) -> None:
    event = sys.stdin.buffer.read()
    request = f"POST /v1/agents/{route} HTTP/1.0\r\nContent-Length: {len(event)}\r\n\r\n"
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
            connection.sendall(request.encode() + event)
            if not select.select([connection], [], [], _USUALLY_WITHIN)[0] and _is_stopped(
                connection
            ):
                return
            response = b"".join(iter(lambda: connection.recv(65536), b""))
    except OSError:
        return
    head, _, answer = response.partition(b"\r\n\r\n")
    if head.split()[1:2] == [b"200"] and answer != b"{}":
        sys.stdout.buffer.write(answer)


def _is_stopped(connection: socket.socket) -> bool:
    """Whether the supervisor is suspended, as by Ctrl+Z."""
    import psutil

    from unstick._platform.local_sockets import peer

    try:
        return psutil.Process(peer(connection)).status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return True
