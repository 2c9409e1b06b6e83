"""An editor, played by the official ACP client on a thread of its own."""

import asyncio
import threading
from contextlib import suppress
from dataclasses import dataclass, field

import acp
from acp import schema


@dataclass
class Dialog:
    session: str
    call: schema.ToolCallUpdate
    options: list
    choice: asyncio.Future = field(repr=False)
    withdrawn: bool = False


class Editor:
    """Its methods block. `connection` is a socket on which the agent's stdin and stdout are."""

    def __init__(self, connection):
        self.dialogs: list[Dialog] = []
        self.updates = []
        self.turns = {}  # by session: the future of its latest prompt
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait(self._open(connection))

    def initialize(self):
        return self._wait(self._agent.initialize(protocol_version=1))

    def new_session(self, directory) -> str:
        return self._wait(self._agent.new_session(cwd=str(directory), mcp_servers=[])).session_id

    def load_session(self, session, directory):
        self._wait(self._agent.load_session(cwd=str(directory), session_id=session, mcp_servers=[]))

    def prompt(self, session, text):
        prompt = [schema.TextContentBlock(type="text", text=text)]
        sent = self._agent.prompt(session_id=session, prompt=prompt)
        self.turns[session] = asyncio.run_coroutine_threadsafe(sent, self._loop)

    def open_dialogs(self, session) -> list[Dialog]:
        return [each for each in self.dialogs if each.session == session and not each.choice.done()]

    def choose(self, dialog, kind):
        option = next(each.option_id for each in dialog.options if each.kind == kind)
        self._answer(dialog, schema.AllowedOutcome(outcome="selected", option_id=option))

    def cancel(self, session):
        self._wait(self._agent.cancel(session_id=session))
        for dialog in self.open_dialogs(session):
            self._answer(dialog, schema.DeniedOutcome(outcome="cancelled"))

    def close(self):
        self._wait(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def request_permission(self, session_id, tool_call, options, **_):
        dialog = Dialog(session_id, tool_call, options, self._loop.create_future())
        self.dialogs.append(dialog)
        try:
            return schema.RequestPermissionResponse(outcome=await dialog.choice)
        except asyncio.CancelledError:
            dialog.withdrawn = True
            raise

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    def _answer(self, dialog, outcome):
        self._loop.call_soon_threadsafe(
            lambda: dialog.choice.done() or dialog.choice.set_result(outcome)
        )

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(180)

    async def _open(self, connection):
        reader, self._writer = await asyncio.open_unix_connection(sock=connection, limit=2**26)
        self._agent = acp.connect_to_agent(self, self._writer, reader)

    async def _close(self):
        with suppress(ConnectionError):
            await self._agent.close()
        self._writer.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, self._writer.wait_closed(), return_exceptions=True)
