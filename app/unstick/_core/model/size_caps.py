"""The stated limits on what is kept. docs/limits.md lists them for users."""

MAX_SESSIONS = 20_000
MAX_FINISHED = 500  # finished sessions kept for display
MAX_DEPTH = 32
MAX_ASKS = 5_000
MAX_CLOSED_ASKS = 2_000  # remembered so that a repeated event cannot revive one
MAX_CALLS = 256  # running at once in one session, and remembered as returned
MAX_SPANS = 200
MAX_PAUSES = 64
MAX_STRETCHES = 500  # of one run; beyond that the oldest are dropped
MAX_CHARGES = 1_000  # of one run; later ones join their model's last
MAX_LAST_WORDS = 600
MAX_PROMPT = 8_000  # characters of a run's prompt, as the report keeps it
MAX_ANSWER = 100_000  # likewise of its last answer
MAX_TOTAL = 1e15  # of dollars or tokens; a larger one is nonsense, and could not be stored
MAX_LABEL = 1_000  # characters of a title, summary or error
MAX_OUTPUT = 8_000  # characters of the tail of a session's or command's output
MAX_COMMAND = 65_536  # characters of a command, pattern or other text in an ask
MAX_PATTERNS = 1_000
MAX_DIFF = 1_000_000

# Two timestamps of one moment differ by this much at most: one is the server's, one ours.
SAME_MOMENT = 2.0
