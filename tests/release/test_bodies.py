"""What the release's clients post to the control socket is still understood."""

import json
from contextlib import asynccontextmanager

import httpx
import msgspec
import pytest

from tests.release.frozen import as_far_as, golden
from tests.support.monitor import watching
from unstick._core.api.requests import ACTIONS

SUBMITTED = golden("submit.json")
ACTORS = ({}, {"actor": "window"}, {"actor": "command line"}, {"actor": "notification"})
CONFIG = "notify.desktop = false\n"


@asynccontextmanager
async def socket_of(home, *flags):
    """A real `unstick watch`, and a function that posts to it and expects a 200."""
    env = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    transport = httpx.AsyncHTTPTransport(uds=str(home / "run" / "control.sock"))
    async with (
        watching(home, *flags, config=CONFIG, env=env) as m,
        httpx.AsyncClient(transport=transport, base_url="http://u/v1/", timeout=60) as http,
    ):

        async def post(route, body):
            response = await http.post(route, json=body)
            assert response.status_code == 200, (body, response.text)
            return response.json()

        yield m, post


@pytest.mark.parametrize("case", SUBMITTED, ids=lambda case: case["body"]["action"])
def test_a_request_means_what_it_did(case):
    request = msgspec.convert(case["body"], ACTIONS[case["body"]["action"]].request)

    assert as_far_as(case["means"], json.loads(msgspec.json.encode(request))) == case["means"]


async def test_every_request_is_accepted(tmp_path):
    async with socket_of(tmp_path, "--no-discover") as (_, post):
        for number, case in enumerate(SUBMITTED):
            result = await post("submit", case["body"] | ACTORS[number % len(ACTORS)])
            assert (type(result["done"]), type(result["message"])) == (bool, str)
