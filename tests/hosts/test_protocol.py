"""Two versions that exchange different shapes must say so in their greeting."""

from dataclasses import is_dataclass
from enum import Enum
from hashlib import sha256
from typing import get_args, get_type_hints, is_typeddict

from unstick._core.api import requests, rows
from unstick._core.api.changes import Changes
from unstick._core.api.conversation import Conversation
from unstick._hosts.lines import PROTOCOL

SHAPES_OF_PROTOCOL = {1: "a812e66c7c2b"}


def words_in(shape):
    """Its keys and fixed values, at any depth."""
    if isinstance(shape, str):
        return {shape}
    if isinstance(shape, type) and issubclass(shape, Enum):
        return {str(each.value) for each in shape}
    if is_typeddict(shape) or is_dataclass(shape):
        fields = get_type_hints(shape).items()
        return {f"{key}.{word}" for key, kind in fields for word in ("", *words_in(kind))}
    return {word for part in get_args(shape) for word in words_in(part)}


def test_the_protocol_is_raised_when_a_shape_changes():
    sent = [rows.Update, rows.Detail, rows.Report, Conversation, Changes]
    asked = [action.request for action in requests.ACTIONS.values()]
    words = [sorted(words_in(shape)) for shape in (*sent, *asked)]
    digest = sha256(repr(words).encode()).hexdigest()[:12]
    assert SHAPES_OF_PROTOCOL[PROTOCOL] == digest, "once released, raise PROTOCOL and add its line"
