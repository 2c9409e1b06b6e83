"""The real ntfy server on loopback, and a script that does what its phone app would."""

import json
import os
import re
import subprocess
from contextlib import suppress

import httpx

from tests.live.bed.agent import TOOLS
from tests.support.loopback import free_port, wait_for
from tests.support.waiting import eventually

NTFY = TOOLS / "conda/bin/ntfy"


class NtfyServer:
    def __init__(self, root, *, accounts=False):
        assert NTFY.exists(), f"no {NTFY}: run `packaging/setup dev`"
        self.url, self._accounts = f"http://127.0.0.1:{free_port()}", accounts
        self._root, self._login, self.token = root / "ntfy", None, ""
        self._root.mkdir()
        settings = {
            "base-url": self.url,
            "listen-http": self.url.removeprefix("http://"),
            "cache-file": str(self._root / "cache.db"),
            "visitor-request-limit-burst": 100_000,  # `eventually` polls from the same address
        }
        if accounts:
            settings |= {
                "auth-file": str(self._root / "auth.db"),
                "auth-default-access": "deny-all",
            }
        (self._root / "server.yml").write_text(json.dumps(settings))
        self._env = os.environ | {"NTFY_CONFIG_FILE": str(self._root / "server.yml")}

    def __enter__(self):
        self.start()
        if self._accounts:  # as in docs/phone.md
            self._admin("user add desk")
            self._admin("user add phone")
            self._admin("access desk unstick-* read-write")
            self._admin("access phone unstick-* read-only")
            self._admin("access everyone unstick-*-reply write-only")
            self.token = re.search(r"tk_\w+", self._admin("token add desk"))[0]
            phones = re.search(r"tk_\w+", self._admin("token add phone"))[0]
            self._login = {"Authorization": f"Bearer {phones}"}
        return self

    def __exit__(self, *_):
        self.kill()

    def _admin(self, command):
        env = self._env | {"NTFY_PASSWORD": "dummy"}
        done = subprocess.run([NTFY, *command.split()], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def start(self):
        with (self._root / "log").open("a") as log:
            self._process = subprocess.Popen([NTFY, "serve"], env=self._env, stdout=log, stderr=log)

        def answers():
            assert self._process.poll() is None, (self._root / "log").read_text()
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/v1/health").is_success

        wait_for(answers, what="ntfy")

    def kill(self):
        self._process.kill()
        self._process.wait()

    async def cached(self, topic):
        """All that was ever sent to the topic."""
        # ntfy can take one of two requests that overlap from one address for the other's user.
        phone = httpx.AsyncHTTPTransport(local_address="127.0.0.2", verify=False)
        async with httpx.AsyncClient(headers=self._login, timeout=60, transport=phone) as client:
            response = await client.get(f"{self.url}/{topic}/json?poll=1&since=all")
        return [json.loads(line) for line in response.raise_for_status().text.splitlines()]

    async def showing(self, topic):
        newest = {each.get("sequence_id", each["id"]): each for each in await self.cached(topic)}
        return [each for each in newest.values() if each["event"] == "message"]

    async def shown(self, topic, text="", button=None, *, unlike=None):
        showing = []

        async def find():
            showing[:] = await self.showing(topic)
            fitting = (
                each
                for each in showing
                if each != unlike and text in each["message"] and button in [None, *labels(each)]
            )
            return next(fitting, None)

        return await eventually(find, 90, lambda: f"{text!r} with {button!r} in {showing}")

    async def press(self, message, label):
        """The app sends only what the button holds, and not its own login."""
        (action,) = (each for each in message["actions"] if each["label"] == label)
        assert action["url"].startswith(f"{self.url}/")
        async with httpx.AsyncClient(timeout=60, verify=False) as client:
            response = await client.request(
                action["method"],
                action["url"],
                content=action["body"],
                headers=action.get("headers"),
            )
        response.raise_for_status()


def labels(message):
    return [action["label"] for action in message.get("actions", ())]
