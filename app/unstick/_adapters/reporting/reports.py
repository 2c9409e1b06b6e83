"""What a reporter posts. The docstrings and descriptions here are those of the JSON Schema.

An unknown key is refused rather than ignored: it may be a misspelling, or a part of an ask that
the person would not be shown. A later version of the protocol may add keys, and changes none.
"""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from unstick._core.api.conversation import Conversation
from unstick._core.model.abilities import Ability
from unstick._core.model.events import Outcome, TimerName

MAX_SESSIONS = 1000
OLDEST, NEWEST = 1, 1  # the versions that are accepted

Id = Annotated[str, Meta(min_length=1, max_length=200)]
Label = Annotated[str, Meta(max_length=200)]
Time = Annotated[float, Meta(ge=1e9, le=1e10, description="Seconds since 1970.")]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Pid = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]


class Strict(Struct, forbid_unknown_fields=True):
    pass


class Wake(Strict):
    """The agent will start a turn by itself, for this reason and if known at this time."""

    what: Label
    at: Time | None = None


class Spent(Strict):
    """A session's totals as a turn began."""

    cost: Dollars | None = None
    tokens: Count | None = None


class Turn(Strict):
    """The work from one prompt to its end. It runs until it has `ended`."""

    started: Time
    ended: Time | None = None
    outcome: Outcome = Outcome.FINISHED
    error: str = ""
    resets_at: Annotated[Time | None, Meta(description="A usage limit lifts then.")] = None
    resumes: Annotated[bool, Meta(description="Another turn follows with no prompt.")] = False
    by_agent: Annotated[bool, Meta(description="Nobody prompted this turn.")] = False
    context_full: Annotated[bool, Meta(description="It failed for that reason.")] = False
    wakes: Wake | None = None
    spent_before: Spent | None = None


class Step(Strict):
    """One model request, and the calls that it asks for. They are numbered from 1 in each turn."""

    number: Count
    started: Time


class Words(Strict):
    """A complete message."""

    text: str
    at: Time


class Usage(Strict):
    """Tokens of four kinds, which do not overlap. A cost that is not given is estimated from it."""

    input: Annotated[Count, Meta(description="Neither read from a cache nor written to one.")] = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class Timer(Strict):
    """A limit that the reporter keeps. If it is `movable`, the reporter obeys `move_timer`."""

    started: Time
    ends: Annotated[Time | None, Meta(description="Null while there is no limit.")]
    movable: bool = False
    given: Annotated[bool, Meta(description="The call's own argument set its length.")] = False
    latest: Annotated[Time | None, Meta(description="It cannot be moved past this.")] = None
    detaches: Annotated[bool, Meta(description="It only moves a command to the background.")] = (
        False
    )


class Call(Strict):
    """A tool call. A subagent's call names that session as its `child`."""

    id: Id
    tool: str
    started: Time
    kind: Literal["shell", "subagent", "wait", "other"] = "other"
    summary: Annotated[str, Meta(description="A shell's command line, a path, a title.")] = ""
    arguments: Annotated[dict[str, Any] | None, Meta(description="Compared to find loops.")] = None
    output: Annotated[str | None, Meta(description="So far. A change is progress.")] = None
    pid: Annotated[Pid | None, Meta(description="A shell command's process.")] = None
    child: Id | None = None
    mcp: Annotated[Label | None, Meta(description="The MCP server whose tool it is.")] = None
    background: Annotated[bool, Meta(description="The step does not wait for it.")] = False
    detached: Annotated[bool, Meta(description="It runs on after its turn, until ended.")] = False
    timeout: Annotated[Seconds | None, Meta(description="Its own argument; 0 is none.")] = None
    timer: Timer | None = None
    ended: Time | None = None
    result: str = ""
    timed_out: bool = False


class Retry(Strict):
    """The model's provider failed `at` that time, and will be tried again."""

    attempt: Count
    at: Time
    next_at: Time | None = None
    error: str = ""
    at_the_latest: Annotated[bool, Meta(description="It may try before `next_at`.")] = False


class Phase(Strict):
    """Something that the turn does. If its progress is not `visible`, silence is no stall."""

    name: Annotated[str, Meta(description='Completes "it is …".')]
    at: Time
    visible: bool = True
    waits_for: Literal["hook", "mcp"] | None = None
    subject: Annotated[Label, Meta(description="The name of that hook or MCP server.")] = ""


class BaseAsk(Strict, kw_only=True, tag_field="kind"):
    id: Annotated[Id, Meta(description="Never used again for another ask.")]
    raised: Time
    call: Id | None = None
    title: str = ""
    detail: Annotated[str, Meta(description="What the person should read first.")] = ""
    reason: Annotated[str, Meta(description="The agent's justification.")] = ""
    always: Annotated[list[str], Meta(description="What Always would approve, if offered.")] = []
    incomplete: Annotated[bool, Meta(description="Only a person may allow it.")] = False
    reserved: Annotated[str, Meta(description="Why an administrator wants a person to.")] = ""
    hidden: Annotated[bool, Meta(description="Its own dialog waits for `hand_back`.")] = False
    hand_back: Annotated[Time | None, Meta(description="It is hidden only until then.")] = None


class ShellAsk(BaseAsk, tag="shell"):
    """May this command line run?"""

    command: Annotated[str, Meta(min_length=1)]
    directory: Annotated[str, Meta(description="Where it runs, if not the session's.")] = ""
    dialect: Annotated[str, Meta(description="Rules allow only posix.")] = "posix"
    beyond_text: Annotated[bool, Meta(description="It asks for more, told in `detail`.")] = False


class EditAsk(BaseAsk, tag="edit"):
    """May these files be changed?"""

    paths: Annotated[list[str], Meta(min_length=1)]
    diff: str = ""


class ReadAsk(BaseAsk, tag="read"):
    """May these files be read, listed or searched?"""

    paths: Annotated[list[str], Meta(min_length=1, description="For a search, its filters too.")]
    tool: Literal["read", "grep", "glob", "list", "search"] = "read"
    expression: Annotated[str, Meta(description="What a search looks for.")] = ""


class ToolAsk(BaseAsk, tag="tool"):
    """May this tool be called? Rules match its name and its `subject`, such as a URL."""

    tool: Annotated[str, Meta(min_length=1)]
    subject: str = ""
    paths: list[str] = []


class Question(Strict):
    text: str
    options: list[str] = []
    multiple: bool = False
    free_text: bool = True


class QuestionAsk(BaseAsk, tag="question"):
    """Questions for the person."""

    questions: Annotated[list[Question], Meta(min_length=1, max_length=100)]


class PlanAsk(BaseAsk, tag="plan"):
    """May the work on this plan start?"""

    plan: str
    choices: Annotated[list[Label], Meta(description="Ways to approve, the least first.")] = []


class DialogAsk(BaseAsk, tag="dialog"):
    """Something waits for the person that Unstick cannot answer."""

    where: Annotated[str, Meta(min_length=1, description="Says where to answer it.")]


AnyAsk = ShellAsk | EditAsk | ReadAsk | ToolAsk | QuestionAsk | PlanAsk | DialogAsk


class Session(Strict):
    """The whole present state of a conversation, or of a subagent of its `parent`."""

    id: Id
    parent: Id | None = None
    directory: str | None = None
    title: str | None = None
    agent: str | None = None
    model: str | None = None
    background: Annotated[bool | None, Meta(description="Its parent does not wait for it.")] = None
    cost: Annotated[Dollars | None, Meta(description="US dollars, without subagents.")] = None
    tokens: Count | None = None
    usage: Usage | None = None
    costless: Annotated[bool | None, Meta(description="Never estimate a cost.")] = None
    turn: Turn | None = None
    previous: Annotated[Turn | None, Meta(description="The turn before `turn`.")] = None
    steps: Annotated[list[Step], Meta(max_length=100, description="The last few.")] = []
    progressed: Annotated[Time | None, Meta(description="The model's latest output.")] = None
    thinking: bool = False
    text: Annotated[str, Meta(description="What the model wrote since the last report.")] = ""
    said: Annotated[Words | None, Meta(description="The model's last, to the person.")] = None
    compacted: Time | None = None
    sent_back: Annotated[Words | None, Meta(description="Why a hook refused its answer.")] = None
    calls: Annotated[
        list[Call], Meta(max_length=300, description="Those that run, and the last few that ended.")
    ] = []
    asks: Annotated[list[AnyAsk], Meta(max_length=300, description="Those that wait.")] = []
    timers: dict[TimerName, Timer] = {}
    retry: Retry | None = None
    phase: Phase | None = None
    attended: Annotated[bool, Meta(description="A person will prompt it again.")] = False
    clients: Annotated[list[Pid], Meta(max_length=16, description="Processes that show it.")] = []
    closed: Annotated[bool, Meta(description="The person has closed it.")] = False

    @property
    def running(self) -> bool:
        return self.turn is not None and self.turn.ended is None


class Result(Strict):
    """What came of an order. It is not `done` if there was nothing left to do."""

    order: str
    done: bool = True
    error: str = ""
    conversation: Conversation | None = None


class Caller(Strict, kw_only=True):
    """The body of `orders`, and the head of a report."""

    protocol: Annotated[int, Meta(ge=OLDEST, le=NEWEST)]
    instance: Annotated[Id, Meta(description="Random, and the same until the program exits.")]
    pid: Annotated[
        Pid | None, Meta(description="The agent's process, if that is an ancestor of the sender.")
    ] = None


S = TypeVar("S", bound=Session)


class Head(Caller):
    """What a report says of its program."""

    label: Annotated[Label, Meta(min_length=1)]
    version: Label = ""
    abilities: frozenset[Ability] = frozenset()
    conversations: Annotated[bool, Meta(description="It obeys `conversation`.")] = False
    compacts: Annotated[bool, Meta(description="It obeys `compact` in `prompt`.")] = False
    notice: Annotated[str, Meta(max_length=1000, description="A standing warning.")] = ""
    sequence: Annotated[Count, Meta(description="A report with a lower one is ignored.")] = 0
    whole: bool = False
    results: Annotated[list[Result], Meta(max_length=1000)] = []
    leaving: Annotated[bool, Meta(description="The program is exiting normally.")] = False


class Report(Head):
    """The body of `report`: each session that changed, or all of them if it is `whole`."""

    sessions: Annotated[list[Session], Meta(max_length=MAX_SESSIONS)] = []


class Receipt(Strict):
    """The answer to a report. With `resend`, the next one must be whole."""

    resend: bool
