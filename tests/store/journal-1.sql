-- A journal of schema version 1. Every later version must open it whole; never edit it.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, action TEXT NOT NULL, actor TEXT NOT NULL,
    session_id TEXT, title TEXT NOT NULL, detail TEXT NOT NULL, ask_id TEXT, decision TEXT,
    outcome TEXT NOT NULL, result TEXT NOT NULL
);
CREATE INDEX entries_by_session ON entries (session_id);
CREATE TABLE memories (session_id TEXT PRIMARY KEY, time REAL NOT NULL, memory TEXT NOT NULL);
INSERT INTO entries VALUES
    (1, 60.5, 'extend', 'window', 'ses_a', 'Été', 'by 5m', NULL, NULL, 'done', 'extended'),
    (2, 61, 'reply', 'rule', 'ses_b', 'B', 'reject bash: rm 100%', 'per_1',
     '{"reply":"reject","actor":"rule","message":"no","answers":[],"why":"rule"}', 'pending', '');
INSERT INTO memories VALUES ('ses_a', 60,
    '{"policy":"deny","reprieves":[{"at":1,"until":null,"lifts_turn":true}],"pauses":[[2,3]],
      "paused_since":4,"spared_at":5,"prompted_at":6,"turn_at":7,"attempt":2,"own_prompt_at":8,
      "stop":{"at":9,"reason":"why","then":"retry","rejected_in_step":3}}');
PRAGMA user_version = 1;
