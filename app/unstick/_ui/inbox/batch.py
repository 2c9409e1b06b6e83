"""Act on several cards at once. Asks, and any reject, take a confirmation that lists them."""

import asyncio
import time
from collections.abc import Sequence

from unstick._core.api import ask_text, figures
from unstick._core.api.requests import Dismiss, ReplyToAsk, Request, Result
from unstick._core.api.rows import AskRow
from unstick._core.text import one_line
from unstick._ui import wording
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice
from unstick._ui.inbox.approval_prompt import ApprovalPrompt
from unstick._ui.inbox.code import CodeBox, lines_that_fit
from unstick._ui.widgets.confirm_dialog import Prompt

# More than a person could read is not approved in one go. The rest stay ticked.
MAX_ASKS = 100
MAX_CHARACTERS = 100_000
_AT_ONCE = 8
_JUST_COME = 2.0  # seconds from the end of a turn, which allows for its card to be drawn
_WIDTH = 720


async def confirm_allow(context: Context, ticked: Sequence[AskRow]) -> list[ReplyToAsk]:
    rows: list[AskRow] = []
    lines: list[str] = []
    headings, size = [], 0
    for row in ticked[:MAX_ASKS]:
        body = "\n".join([*ask_text.parts(row).values(), *(f"⚠ {f}" for f in ask_text.reach(row))])
        if (size := size + len(body)) > MAX_CHARACTERS and rows:
            break
        rows.append(row)
        headings.append(len(lines))
        whose = wording.origin(row, row["ancestry"])
        lines.append(f"{len(rows)}. {one_line(row['title'])} · {whose}")
        lines += [f"   {line}" for line in body.removesuffix("\n").split("\n")]
    asks = figures.counted(len(rows), "ask")
    prompt = ApprovalPrompt(context.window, f"Allow {asks}, once each?", f"Allow {len(rows)}")
    room = lines_that_fit(context.window)
    prompt.must_show(CodeBox("What is approved", "\n".join(lines), muted=headings, max_lines=room))
    if rest := len(ticked) - len(rows):
        prompt.say(f"{rest:,} more are selected. They wait for another round.", "warning")
    prompt.say("Only these are approved. An ask that arrives or changes now is not.", "muted")
    if not await prompt.confirmed(min(_WIDTH, context.window.width())):
        return []
    return [ReplyToAsk(row["id"], "once", digest=row["digest"]) for row in rows]


async def confirm_reject(context: Context, rows: Sequence[AskRow]) -> list[ReplyToAsk]:
    """It asks again if the reject's reach grew while the dialog was open."""
    asks, typed = context.view_model.asks, ""

    def takes(row: AskRow) -> list[str]:
        return [each for each in asks.get(row["id"], row)["reject_takes"] if each in asks]

    def others() -> dict[str, AskRow]:
        own = {row["id"] for row in rows}
        return {each: asks[each] for row in rows for each in takes(row) if each not in own}

    while True:
        prompt = _reject_prompt(context, rows)
        if shown := others():
            prompt.say(f"It also rejects {figures.counted(len(shown), 'other ask')}:", "warning")
            prompt.add(CodeBox("Also rejected", _listing(list(shown.values())), max_lines=6))
        message = prompt.field("Message for the model (optional)")
        message.setText(typed)
        if not await prompt.confirmed():
            return []
        typed = message.text().strip()
        if others().keys() <= shown.keys():
            break
    requests, taken = [], set[str]()
    for row in rows:
        if row["id"] not in taken:
            requests.append(ReplyToAsk(row["id"], "reject", typed, row["digest"]))
            taken.update(takes(row))
    return requests


def _reject_prompt(context: Context, rows: Sequence[AskRow]) -> Prompt:
    if len(rows) > 1:
        heading, verb = f"Reject {len(rows):,} asks?", f"Reject {len(rows):,}"
        prompt = Prompt(context.window, heading, verb, dangerous=True)
        prompt.add(CodeBox("What is rejected", _listing(rows), max_lines=14))
    elif rows[0]["subject"] == "plan":
        prompt = Prompt(context.window, "Send it back to planning?", "Keep planning")
        prompt.say("The work does not start. Say what the plan should change.", "muted")
    else:
        prompt = Prompt(context.window, "Reject this ask?", "Reject", dangerous=True)
        prompt.say(ask_text.gist(rows[0], 200), "muted")
    return prompt


def _listing(rows: Sequence[AskRow]) -> str:
    return "\n".join(ask_text.gist(row, 200) for row in rows)


async def dismiss_all(context: Context, sessions: Sequence[str]) -> None:
    """A card that has only just come stays, as does one with a reply begun."""
    rows = [context.view_model.sessions[id] for id in sessions if not context.drafts.get(id)]
    seen = [row for row in rows if (row["needs_you_at"] or 0) < time.time() - _JUST_COME]
    if requests := [Dismiss(row["id"], row["turn"]) for row in seen]:
        await send_all(context, requests, "card", "dismissed")
    else:
        context.notices.flash("There is nothing to dismiss.")


async def send_all(context: Context, requests: Sequence[Request], noun: str, verb: str) -> None:
    """Each is a request of its own, bound to what was shown and journalled by itself."""
    key, turns = f"{verb} together", asyncio.Semaphore(_AT_ONCE)

    async def send(request: Request) -> Result:
        async with turns:
            return await context.backend.submit(request)

    context.notices.withdraw(key)
    context.notices.flash(f"Sending {len(requests):,}…", until_replaced=True)
    results = await asyncio.gather(*map(send, requests))
    failed = {
        request: result.message
        for request, result in zip(requests, results, strict=True)
        if not result.done
    }
    done = len(requests) - len(failed)
    context.notices.flash(f"{figures.counted(done, noun)} {verb}." if done else "")
    if failed:
        why = "; ".join(dict.fromkeys(failed.values()))
        text = f"{len(failed):,} of {len(requests):,} {noun}s could not be {verb}: {why}"
        again = list(failed)
        context.notices.post(
            Notice(
                key,
                text,
                "error",
                "Try again",
                lambda: context.tasks.start(send_all(context, again, noun, verb)),
            )
        )
