"""Asks (pending permission requests and questions) and the decisions made on them."""

from dataclasses import dataclass
from enum import StrEnum

AGENT = "agent"  # the actor of an agent's own refusal of an ask that is `at_once`


class Reply(StrEnum):
    ONCE = "once"
    ALWAYS = "always"
    REJECT = "reject"
    ANSWER = "answer"


class AskKind(StrEnum):
    """What an ask is about. Rules go by this, however the runtime spells its permission."""

    SHELL = "shell"
    EDIT = "edit"
    READ = "read"  # reading, listing or searching files
    TOOL = "tool"  # any other permission
    QUESTION = "question"
    PLAN = "plan"  # *once* starts the work; *reject* goes on planning
    DIALOG = "dialog"  # something else that waits in the agent's terminal


@dataclass(frozen=True, slots=True)
class Option:
    label: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    header: str = ""
    options: tuple[Option, ...] = ()
    multiple: bool = False
    free_text: bool = True


@dataclass(frozen=True, slots=True)
class Ask:
    """A permission request or, if it has `questions`, a question form."""

    id: str  # unique across servers and their restarts: decisions are remembered by it
    session: str
    permission: str = ""  # the runtime's word: bash, shell, edit, read, external_directory, …
    patterns: tuple[str, ...] = ()  # what rules match: single commands, paths or URLs
    command: str = ""  # the whole command line, for a shell ask
    diff: str = ""  # a unified diff, for an edit
    detail: str = ""  # anything else that the person should read first
    questions: tuple[Question, ...] = ()
    always: tuple[str, ...] = ()  # what *always* would approve; empty if it is not on offer
    always_scope: str = ""  # where it would: "in every session of this project"
    always_shared: bool = False  # that is every session of its directory, on its server
    rejects_siblings: bool = False  # a reject takes the session's other permission asks with it
    call: str | None = None  # the call that it blocks
    at: float | None = None  # when it was raised; None where a list gave no time
    hidden: bool = False  # holding it here keeps its dialog from the terminal, until handed back
    hand_back_at: float | None = None  # when a hidden ask goes back by itself, if it does
    at_once: bool = False  # nobody can be waited for: the agent refuses what no rule answers
    # Its dialog waits only for the rules and the policy. What they leave is handed back at once.
    rules_only: bool = False
    terminal_only: str = ""  # why only the agent's own terminal can answer it, if so
    truncated: bool = False  # cut to a limit, or not wholly known: never approved automatically
    kind: AskKind = AskKind.TOOL
    dialect: str = "posix"  # of a shell ask; no rule allows one that Unstick cannot parse
    directory: str = ""  # where the call acts, absolute; empty for the session's own
    paths: tuple[str, ...] = ()  # every path that the call names, absolute and resolved
    sandbox: str = ""  # what it asks of the agent's sandbox, in words for the person
    beyond_text: bool = False  # it asks for more than its text, so no rule for that text covers it
    reserved: str = ""  # why only a person may allow it, and only once: an administrator, say
    reason: str = ""  # the agent's own justification
    plan: str = ""
    # The agent's own ways to approve a plan, such as with edits accepted, under distinct labels.
    # The first grants least, and is what *once* means when no choice comes with it.
    choices: tuple[Option, ...] = ()
    title: str = ""  # replaces the title made from its kind: "Trust this folder?"
    standalone: bool = False  # it needs no running turn, and does not expire with one
    blocks: bool = True  # false: the agent works on meanwhile, so no clock is paused


@dataclass(frozen=True, slots=True)
class Decision:
    reply: Reply
    actor: str
    message: str = ""  # for the model; a reject always has one
    answers: tuple[tuple[str, ...], ...] = ()  # per question: the chosen labels or free text
    why: str = ""  # for the journal: the rule or policy behind an automatic decision
    digest: str = ""  # of the ask as it was shown; it is delivered to no other
    choice: str = ""  # with *once*: the label of one of the ask's `choices`
