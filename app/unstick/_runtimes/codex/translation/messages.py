"""Items as the messages of a conversation."""

from unstick._core.api.conversation import Message, TodoItem
from unstick._core.model.events import CallKind, CallSeen
from unstick._runtimes.codex.schema import Item, PlanStep
from unstick._runtimes.codex.translation.items import call_of, result_of, seconds, unified_diff
from unstick._runtimes.codex.translation.message_asks import answers_in

NOTE = "unstick-note-"  # begins the id of a message that explains a stop, a reject or a cancel
_DECLINED = {"message": "user rejected MCP tool call"}


def message_of(item: Item) -> Message | None:
    """None for what is no part of a conversation, such as reasoning."""
    said: Message = {"id": item.id, "role": "agent", "text": "", "at": seconds(item.started_at_ms)}
    done: Message = {**said, "role": "tool", "kind": "other", "status": "done"}
    match item.type:
        case "userMessage" if (item.client_id or "").startswith(NOTE):
            return {**said, "role": "unstick", "text": f"The model was told: {typed(item.content)}"}
        case "userMessage":
            return {**said, "role": "user", "text": typed(item.content)}
        case "agentMessage" | "plan" | "exitedReviewMode":
            asked = (question.title for question in item.questions or ())
            text = "\n\n".join(filter(None, [item.text, item.review, *asked]))
            return {**said, "text": text} if text else None
        case "hookPrompt":
            told = "\n".join(fragment.text for fragment in item.fragments)
            return {**done, "tool": "hook", "text": "A Stop hook sent it back", "output": told}
        case "contextCompaction":
            return {**done, "tool": "compact", "text": "The context was compacted"}
        case "subAgentActivity" if item.kind in ("started", "interacted"):
            task, child = item.agent_path.rpartition("/")[2], item.agent_thread_id
            return {**done, "tool": "agent", "kind": "subagent", "text": task, "child": child}
        case "collabAgentToolCall" if item.prompt and item.receiver_thread_ids:
            child = item.receiver_thread_ids[0]
            return {
                **done,
                "tool": "agent",
                "kind": "subagent",
                "text": item.prompt,
                "child": child,
            }
    if not (call := call_of("", item)):
        return None
    message = running(call)
    if item.changes:
        message["diff"] = unified_diff(item.changes)
    elif output := _output(item):
        message["output"] = output
    if item.status == "declined" or item.error == _DECLINED:
        message["status"] = "denied"
    elif item.status != "inProgress":
        message["status"] = "failed" if item.status == "failed" else "done"
    return message


def running(call: CallSeen) -> Message:
    message: Message = {
        "id": call.call,
        "role": "tool",
        "text": call.summary or call.tool or "",
        "at": call.at,
        "tool": call.tool or "",
        "kind": "shell" if call.kind is CallKind.SHELL else "other",
        "status": "running",
    }
    if call.tool == "edit":
        message["kind"], message["diff"] = "edit", str((call.arguments or {}).get("diff", ""))
    elif call.tool == "read":
        message["kind"] = "read"
    if call.output:
        message["output"] = call.output
    return message


def queued(id: str, text: str) -> Message:
    return {"id": id, "role": "user", "text": text, "at": None, "queued": True}


def typed(content: object) -> str:
    """What a person sent, with a word for each thing attached to it."""
    parts = []
    for part in content if isinstance(content, list) else ():
        match part:
            case {"text": str(text)}:
                answers = (f"{each.question}\n{each.answer}" for each in answers_in(text))
                parts.append("\n\n".join(answers) or text)
            case {"type": str(kind)}:
                parts.append(f"[{part.get('path') or kind}]")
    return "\n".join(parts)


def to_do_item(step: PlanStep) -> TodoItem:
    return {"text": step.step, "status": step.status}


def _output(item: Item) -> str:
    match item.result:
        case {"content": [*parts]} if parts and all(_is_text(part) for part in parts):
            return "\n".join(part["text"] for part in parts)
    if item.exit_code or item.error or item.result:
        return result_of(item).lstrip("\n")
    return item.aggregated_output or ""


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)
