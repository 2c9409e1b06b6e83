"""Baseline: read a server's events with httpx-sse and json. Prints each ask as it arrives."""

import asyncio
import json
import sys

import httpx
from httpx_sse import aconnect_sse


async def main(url):
    async with (
        httpx.AsyncClient(timeout=None, trust_env=False) as client,
        aconnect_sse(client, "GET", f"{url}/global/event") as source,
    ):
        print("connected", flush=True)
        async for event in source.aiter_sse():
            payload = json.loads(event.data)["payload"]
            if payload["type"] == "permission.asked":
                print(payload["properties"]["id"], flush=True)


asyncio.run(main(sys.argv[1]))
