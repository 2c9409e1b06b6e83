"""What the window remembers between runs. None of it is worth an error if it is lost."""

import logging
from pathlib import Path

import msgspec

from unstick._ui.widgets.theme import Scheme

log = logging.getLogger(__name__)


class Layout(msgspec.Struct):
    geometry: bytes = b""
    across: bytes = b""  # the split between the sessions and the inbox
    details: bool = True
    detail_height: int = 420
    scheme: Scheme = "system"
    last_seen: float = 0.0  # when a person was last at the window
    connect_offered: bool = False  # the Connect screen opens by itself only once

    @classmethod
    def load(cls, path: Path) -> "Layout":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, path: Path) -> None:
        try:
            path.write_bytes(msgspec.json.encode(self))
        except OSError as error:
            log.warning("the window's layout was not saved: %s", error)
