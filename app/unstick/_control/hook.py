"""`unstick --hook SOCKET ROUTE`: post an agent's hook event, and print the answer if there is one.

The agent waits meanwhile, so this loads no HTTP library. With no supervisor it prints nothing.
"""

import socket
import sys

_PATIENCE = 12.0  # seconds; only a supervisor that is frozen takes so long


def forward(path: str, route: str) -> None:
    event = sys.stdin.buffer.read()
    request = f"POST /v1/agents/{route} HTTP/1.0\r\nContent-Length: {len(event)}\r\n\r\n"
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
            connection.sendall(request.encode() + event)
            response = b"".join(iter(lambda: connection.recv(65536), b""))
    except OSError:
        return
    head, _, answer = response.partition(b"\r\n\r\n")
    if head.split()[1:2] == [b"200"] and answer != b"{}":
        sys.stdout.buffer.write(answer)
