import pytest

from unstick._core.model.asks import Decision, Reply
from unstick._core.secrets import MASK, mask, masked

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 2
SHAPES = [
    f"{start}{RANDOM}"
    for start in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-")
]
SHAPES += [f"npm_{RANDOM}", f"hf_{RANDOM}", "AKIA" + "IOSFODNN7EXAMPLE", f"AIza{RANDOM[:35]}"]
SHAPES += [f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"]

PLACES = [
    'curl -H "Authorization: Bearer §" https://api.example.com/v1',
    "curl -H 'authorization: Basic §' -s x",
    "curl -H 'Authorization: §' x",
    'curl -H "X-Api-Key: §" x',
    "curl -H 'PRIVATE-TOKEN: §' x",
    '{"headers": {"Authorization": "Bearer §"}}',
    r'{"command": "curl -H \"Authorization: token §\" x"}',
    "curl -s -u admin:§ https://example.com",
    "psql postgres://app:§@db.internal:5432/shop -c 'select 1'",
    "redis-cli -u redis://:§@cache",
    "curl 'https://example.com/a?page=2&access_token=§&x=1'",
    "curl 'https://maps.example.com/a?key=§'",
    "PGPASSWORD=§ psql -h db",
    "PASS=§ make",
    "DB_PW=§ make",
    "export DB_PASS='§' && make",
    'export AWS_SECRET_ACCESS_KEY="§"; make',
    "docker run -e STRIPE_API_KEY=§ shop",
    "SECRET_KEY_BASE=§ rails s",
    "deploy --password=§ --force",
    "deploy --auth-token § --force",
    "mysql -u root -p§ shop",
    "sshpass -p § ssh -p 2222 box",
    "docker login -u me -p § registry",
    "aws configure set aws_secret_access_key §",
    '{"user": "me", "password": "§", "n": 1}',
    r"{\"client_secret\": \"§\", \"n\": 1}",
    "+API_KEY = '§'",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n§\n-----END OPENSSH PRIVATE KEY-----",
]


@pytest.mark.parametrize("secret", ["hunter", "S3cr3t_value.9"])
@pytest.mark.parametrize("text", PLACES)
def test_only_the_secret_is_masked_where_its_place_gives_it_away(text, secret):
    hidden = text.replace("§", MASK)
    assert mask(text.replace("§", secret)) == hidden
    assert mask(hidden) == hidden


@pytest.mark.parametrize("token", SHAPES)
def test_a_token_is_masked_anywhere_by_its_shape(token):
    assert mask(f"I used {token} for that") == f"I used {MASK} for that"


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("PASSWORD='two words' make", f"PASSWORD='{MASK}' make"),
        ("https://me:p@ss@example.com/x", f"https://me:{MASK}@example.com/x"),
        ("  password: hunter22\n  port: 5", f"  password: {MASK}\n  port: 5"),
        ("-H 'Authorization: SSWS abc' x", f"-H 'Authorization: {MASK} {MASK}' x"),
        (f"MAPS_KEY={RANDOM} SORT_KEY=name make", f"MAPS_KEY={MASK} SORT_KEY=name make"),
        ('TOKEN="cut sho', f'TOKEN="{MASK}'),
        ("TOKEN=abc;rm -rf x", f"TOKEN={MASK};rm -rf x"),
    ],
)
def test_a_value_ends_where_the_shell_would_end_it(text, hidden):
    assert mask(text) == hidden


@pytest.mark.parametrize(
    "text",
    [
        'curl -H "Authorization: Bearer $GITHUB_TOKEN" x',
        'TOKEN="$(gh auth token)" make',
        "API_KEY=${API_KEY} npm start",
        "git checkout 4fb9688c0ffee4fb9688c0ffee4fb9688c0ffee1",
        "git clone ssh://git@example.com:22/shop.git",
        "curl http://localhost:3000/users/@me",
        "pytest -k test_password_reset tests/auth/test_token.py",
        "llm --max-tokens 4000 MAX_TOKENS=4000",
        "docker login --password-stdin -u me",
        "mkdir -p build && mysql -p shop",
        "git switch sk-1234-fix-the-rounding-of-invoices",
        "SyntaxError: unexpected token: identifier",
        "The bearer of this token should reset the password first.",
        "token = next_token(stream, 2)",
        "if token == other: pass",
        "PWD=/home/me BYPASS=1 make",
        "over budget, 5,000 of 4,000 tokens (budget.tokens)",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_a_whole_value_is_masked_but_for_its_keys():
    row = {"id": "job?token=7", "lines": ["TOKEN=abc"], "n": 3, "none": None}
    assert masked(row) == row | {"lines": [f"TOKEN={MASK}"]}
    decision = masked(Decision(Reply.ANSWER, "window", answers=((SHAPES[0], "yes"),)))
    assert decision.answers == ((MASK, "yes"),)
    assert decision.reply is Reply.ANSWER
