import jsonschema
import pytest

from unstick._wait.arguments import ArgumentError, parse_arguments, schema
from unstick._wait.run import Wait

BASE = {"seconds": 5, "reason": "the build"}
TEXT = {"until_text": "log", "until_text_pattern": "ready"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seconds": None}, "seconds is required"),
        ({"reason": "  "}, "reason is required"),
        ({"seconds": 0.5}, "seconds must be a number from 1 to 3600, not 0.5"),
        ({"seconds": 3601}, "seconds must be a number from 1 to 3600"),
        ({"seconds": "nan"}, "seconds must be"),
        ({"seconds": True}, "seconds must be"),
        ({"reason": ["a"]}, "reason must be text"),
        ({"poll_interval_ms": 99}, "poll_interval_ms must be a whole number from 100 to 60000"),
        ({"poll_interval_ms": 60_001}, "poll_interval_ms must be"),
        ({"until_files": "x"}, "until_files is not an argument"),
        ({"until_file": "x", "until_url": "http://h"}, "until_file and until_url cannot be used"),
        ({"until_file": "x", "stable_ms": -1}, "stable_ms must be"),
        ({"until_file": "a\0b"}, "until_file is not a path"),
        ({"cancel_if_file": "~no-such-user/x"}, "cancel_if_file is not a usable path"),
        ({"min_size_bytes": 5}, "min_size_bytes needs until_file"),
        ({"until_url": "file:///notes.txt"}, "until_url must be an http"),
        ({"until_url": "localhost:3000"}, "until_url must be an http"),
        ({"until_url": "http://"}, "until_url must be an http"),
        ({"until_url": "http://localhost:99999"}, "until_url must be an http"),
        ({"until_url": "http://localhost", "until_url_status": 600}, "until_url_status must be"),
        ({"until_pid_exit": 0}, "until_pid_exit must be"),
        ({"until_pid_exit": 1.5}, "until_pid_exit must be a whole number"),
        ({"until_text": "log"}, "until_text needs until_text_pattern"),
        ({"until_text_pattern": "x"}, "until_text_pattern needs until_text"),
        (TEXT | {"until_text_pattern": "("}, "until_text_pattern is not a regular expression"),
        (TEXT | {"until_text_pattern": "(" * 500 + ")" * 500}, "until_text_pattern is not a"),
        (TEXT | {"until_text_pattern": "x" * 1001}, "until_text_pattern must be text of at most"),
        (TEXT | {"until_text_pattern": "((ab){999}){999}"}, "until_text_pattern repeats too many"),
        (TEXT | {"until_text_pattern": "(a{999})(?#){999}"}, "until_text_pattern may not use"),
        (TEXT | {"until_text_pattern": "(?ix)(a{999}) {999}"}, "until_text_pattern may not use"),
        (TEXT | {"text_pattern_flags": "iq"}, "text_pattern_flags may hold"),
        (TEXT | {"text_tail_bytes": 255}, "text_tail_bytes must be"),
        (TEXT | {"text_tail_bytes": 2**20 + 1}, "text_tail_bytes must be"),
    ],
)
def test_a_bad_argument_is_named(given, message):
    with pytest.raises(ArgumentError, match=f"^{message}"):
        Wait(parse_arguments(BASE | given), 3600)


def test_the_defaults():
    arguments = parse_arguments(BASE)
    assert (arguments.stable_ms, arguments.until_url_status) == (10_000, 200)
    assert arguments.text_tail_bytes == 32_768


def test_a_model_may_fill_in_what_it_does_not_use():
    filler = {"until_file": "", "until_pid_exit": None, "stable_ms": 10_000, "min_size_bytes": 0}
    assert parse_arguments(BASE | filler | {"seconds": "5"}) == parse_arguments(BASE)


def test_ordinary_counts_are_not_mistaken_for_an_explosion():
    pattern = r"[0-9a-f]{64} [0-9a-f]{64} (\w{8}(-\w{4}){3}-\w{12}) [({]{2}.{0,100000} \(?#\d+"
    Wait(parse_arguments(BASE | TEXT | {"until_text_pattern": pattern}), 3600)


def test_the_schema_is_flat_and_its_defaults_obey_it():
    properties = schema()["properties"]
    defaults = {name: about["default"] for name, about in properties.items() if "default" in about}
    jsonschema.validate(BASE | defaults, schema())
    assert schema()["required"] == ["seconds", "reason"]
    assert {about["type"] for about in properties.values()} == {"string", "integer", "number"}
