"""Mask the secrets that can be recognised in a text, before it is stored, logged or sent.

Every pattern takes time in proportion to the text, which an agent wrote and may be huge.
"""

import re
from copy import copy
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any, TypeVar

T = TypeVar("T")

MASK = "[masked]"

_KEYS = {"id", "session_id", "parent_id", "ask_id", "server", "directory", "turn", "call"}

# What the big providers' tokens begin with, and how much must follow.
_SHAPES = (
    r"sk-(?=[\w-]{0,200}[0-9])(?=[\w-]{0,200}[A-Za-z0-9]{16})[\w-]{20,}",  # OpenAI, Anthropic
    r"[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}",  # Stripe
    r"gh[pousr]_\w{30,}|github_pat_\w{30,}|gl(?:pat|rt|dt|ptt)-[\w.-]{20,}",
    r"xox[abeprs]-[\w-]{10,}|xapp-[\w-]{20,}",  # Slack
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    r"(?:npm|hf|gsk|r8|tk|dop_v1|shpat)_[A-Za-z0-9]{29,}|xai-\w{40,}|pypi-AgE[\w-]{30,}",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}|hv[sb]\.[\w-]{24,}|dckr_pat_[\w-]{20,}|AGE-SECRET-KEY-\w{30,}",
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # a JSON web token
)
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])pass|(?<=[_.-])(?:pwd|pw)|secret|token|credentials?"
    r"|(?:api|access|secret|private|auth|account|signing|encryption|master)[_-]?key)"
    r"(?:[_-](?:key|base|value|[0-9]))?"
)
# As a shell, JSON or a URL's query would delimit it. A quotation may be escaped or cut short.
_VALUE = r"""(?P<secret>\\"[^"\n]*?(?=\\"|"|\n|\Z)|"(?:[^"\\\n]|\\.)*+|'[^'\n]*+|[^\s"'`&;|<>]++)"""
_WORD = r"""(?P<secret>[^\s"'`\\]++)"""
_SCHEMES = "bearer|basic|token|bot|negotiate|api-?key|key"
_SAME_COMMAND = r"[^\n;|&]{0,300}?"

_NAMED = "pass pw secret token credential key sig"

# Each pattern, after the words of which one must be in the text. Looking for those is far quicker.
_PATTERNS = tuple(
    (words.split(), re.compile(pattern))
    for words, pattern in (
        (
            "-----begin",
            r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----\s*+"
            r"(?P<secret>.+?)(?=\s?-----END|\Z)",
        ),
        ("- _ . akia asia aiza", rf"(?<![\w-])(?P<secret>{'|'.join(_SHAPES)})"),
        (
            "authorization",
            r"""(?i)authorization\\?["']?\]?[ \t]*+[:=][ \t]*+\\?["']?"""
            rf"(?:(?:{_SCHEMES})[ \t]++)?+{_WORD}",
        ),
        # After a scheme that is not known, which the last pattern took for the secret.
        ("authorization", r"""(?i)authorization: ?\[masked\] (?P<secret>[^"'\\\n]++)(?=\\?["'])"""),
        # Other keys are named like this too, so the value must look random.
        (
            "_key _pat auth",
            r"""(?i)(?:_key|_pat|auth)=["']?(?=[\w+/=-]{0,200}[0-9])(?P<secret>[\w+/=-]{16,})""",
        ),
        ("bearer", r"(?i)\bbearer[ \t]++(?P<secret>(?=[\w.~+/=-]{0,200}[0-9])[\w.~+/=-]{12,})"),
        ("cookie:", r"""(?i)\bcookie:[ \t]*+(?P<secret>[\w.-]{1,100}+=[^\n"']++)"""),
        ("://", r"""://[^\s/:@"']{0,200}+:(?P<secret>[^\s/"']{1,500})@"""),
        ("://", r"://(?P<secret>[A-Za-z0-9_-]{20,200}+)@"),  # a token in place of a user's name
        ("hooks", r"(?:slack\.com/services|discord(?:app)?\.com/api/webhooks)/" + _WORD),
        (_NAMED, rf"(?i)(?:{_SECRET_NAME}|[?&](?:key|sig|[\w-]{{0,20}}signature))=(?!=){_VALUE}"),
        (_NAMED, rf"""(?i){_SECRET_NAME}\\?["']?[ \t]*+[:=][ \t]*+(?=\\?["']){_VALUE}"""),
        # Prose and code have `token: word` too, so here the value must have a digit.
        (
            _NAMED,
            rf"(?i){_SECRET_NAME}(?::|[ \t]++=)[ \t]*+(?=[^\s(]{{0,100}}[0-9])(?=\S{{6}}){_VALUE}",
        ),
        ("-h", rf"""(?i)(?<=["'])[\w-]{{0,30}}?{_SECRET_NAME}:[ \t]*+{_WORD}"""),
        (_NAMED, rf"(?i)(?<![\w-])--[\w-]{{0,30}}?{_SECRET_NAME}[ \t]++(?!-){_VALUE}"),
        ("_secret_ _authtoken", rf"(?i)(?:_secret_access_key|_authToken)[ \t]++(?!=){_VALUE}"),
        ("curl", rf"""\bcurl\b{_SAME_COMMAND} (?:-u ?|--user[ =])["']?[^\s:]{{0,200}}+:{_WORD}"""),
        ("mysql mariadb", rf"\b(?:mysql|mariadb)\w{{0,10}}\b{_SAME_COMMAND} -p{_VALUE}"),
        ("sshpass login", rf"\b(?:sshpass|(?:docker|podman) login{_SAME_COMMAND}) -p ?{_VALUE}"),
    )
)
_OPENING_QUOTE = re.compile(r"""\\?["']""")
# It says where the secret is kept, or that there is none.
_NO_SECRET = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$[({].*|(?i:true|false|null|none)|\*+|\[masked\]|"
)


def mask(text: str) -> str:
    """The text with `MASK` for each secret. Masking it again changes nothing."""
    lowered = text.lower()
    for words, pattern in _PATTERNS:
        if any(word in lowered for word in words):
            text = pattern.sub(_without_secret, text)
    return text


def masked(value: T) -> T:
    """A copy of a row or dataclass, with every text masked but those by which things are found."""
    if not value or type(value) in (int, float, bool):  # most of a row
        return copy(value)
    result: Any = value
    if isinstance(value, str) and not isinstance(value, Enum):
        result = mask(value)
    elif isinstance(value, dict):
        result = {key: each if key in _KEYS else masked(each) for key, each in value.items()}
    elif type(value) in (list, tuple):
        result = type(result)(map(masked, result))
    elif is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.init and field.name not in _KEYS)
        result = replace(result, **{name: masked(getattr(value, name)) for name in names})
    return result  # type: ignore[no-any-return]


def _without_secret(found: re.Match[str]) -> str:
    start, end = found.span("secret")
    if quote := _OPENING_QUOTE.match(found.string, start, end):
        start = quote.end()
    if _NO_SECRET.fullmatch(found.string, start, end):
        return found[0]
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]
