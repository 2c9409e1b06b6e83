"""A reporter's asks as Unstick's. Pure."""

from unstick._adapters import ask_builders as build
from unstick._adapters.reporting import reports
from unstick._adapters.reporting.ids import Ids
from unstick._core.model.asks import Ask, Option, Question


def asks_of(ids: Ids, session: reports.Session) -> list[Ask]:
    return [_ask(ids, session, ask) for ask in session.asks]


def _ask(ids: Ids, state: reports.Session, ask: reports.AnyAsk) -> Ask:
    home = state.directory or ""
    id, session = ids.ask(state.id, home, ask), state.id
    facts = build.Facts(
        at=ask.raised,
        call=ask.call,
        title=ask.title,
        detail=ask.detail,
        reason=ask.reason,
        always=tuple(ask.always),
        truncated=ask.incomplete,
        standalone=not state.running,
        reserved=ask.reserved,
        hidden=ask.hidden,
        hand_back_at=ask.hand_back,
    )
    match ask:
        case reports.ShellAsk():
            facts["beyond_text"] = ask.beyond_text
            return build.shell_ask(
                id,
                session,
                ask.command,
                dialect=ask.dialect,
                directory=ask.directory,
                project=home,
                **facts,
            )
        case reports.EditAsk():
            return build.edit_ask(id, session, ask.paths, home, ask.diff, **facts)
        case reports.ReadAsk():
            if ask.expression:
                facts["patterns"] = (ask.expression,)
            return build.read_ask(id, session, ask.paths, home, permission=ask.tool, **facts)
        case reports.ToolAsk():
            facts["patterns"] = (ask.subject or "*",)
            return build.tool_ask(id, session, ask.tool, paths=ask.paths, directory=home, **facts)
        case reports.QuestionAsk():
            return build.question_ask(id, session, map(_question, ask.questions), **facts)
        case reports.PlanAsk():
            facts["choices"] = tuple(map(Option, ask.choices))
            return build.plan_ask(id, session, ask.plan, **facts)
        case reports.DialogAsk():
            return build.terminal_only_ask(id, session, ask.where, **facts)


def _question(asked: reports.Question) -> Question:
    options = tuple(map(Option, asked.options))
    return Question(asked.text, "", options, asked.multiple, asked.free_text or not options)
