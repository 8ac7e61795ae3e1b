-- Times are microseconds since 1970, UTC. Money is in billionths of a dollar.

CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    project    TEXT NOT NULL,
    title      TEXT NOT NULL,
    agent      TEXT NOT NULL,
    model      TEXT NOT NULL,
    mode       TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    -- Its latest turn. A fork starts out with one that belongs to another conversation.
    head       INTEGER
) STRICT;
CREATE INDEX conversations_by_project ON conversations (project, updated_at);

-- A trace's place in history, with what a list of traces shows.
CREATE TABLE traces (
    number             INTEGER PRIMARY KEY,
    id                 TEXT NOT NULL UNIQUE,
    conversation_id    TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    -- The turn that it goes on from. A history is these links, followed back from a head.
    previous           INTEGER,
    project            TEXT NOT NULL,
    title              TEXT NOT NULL,
    status             TEXT NOT NULL,
    started_at         INTEGER NOT NULL,
    ended_at           INTEGER,
    -- The process that runs it. See owner.go.
    owner              TEXT NOT NULL,
    indexed            INTEGER NOT NULL DEFAULT 0,
    -- How many of its spans the collector has had, for as long as it is owed more.
    exported           INTEGER,
    subagents          INTEGER NOT NULL DEFAULT 0,
    -- Sums of the ledger. See ledger.go.
    requests           INTEGER NOT NULL DEFAULT 0,
    input_tokens       INTEGER NOT NULL DEFAULT 0,
    cached_tokens      INTEGER NOT NULL DEFAULT 0,
    cache_write_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens      INTEGER NOT NULL DEFAULT 0,
    cost               INTEGER NOT NULL DEFAULT 0,
    unpriced           INTEGER NOT NULL DEFAULT 0,
    estimated          INTEGER NOT NULL DEFAULT 0,
    local              INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX traces_by_conversation ON traces (conversation_id);
CREATE INDEX traces_by_time ON traces (started_at);
CREATE INDEX running_traces ON traces (number) WHERE status = 'running';
CREATE INDEX traces_to_index ON traces (number) WHERE NOT indexed;
CREATE INDEX traces_to_export ON traces (number) WHERE exported IS NOT NULL;

-- The agents, models and prompts of a trace.
CREATE TABLE uses (
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,
    trace INTEGER NOT NULL REFERENCES traces (number) ON DELETE CASCADE,
    PRIMARY KEY (kind, name, trace)
) STRICT, WITHOUT ROWID;
CREATE INDEX uses_by_trace ON uses (trace);

-- Rows are in the order that the spans started, so a parent comes before its children.
CREATE TABLE spans (
    number            INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    parent_id         TEXT NOT NULL,
    trace             INTEGER NOT NULL REFERENCES traces (number) ON DELETE CASCADE,
    kind              TEXT NOT NULL,
    name              TEXT NOT NULL,
    status            TEXT NOT NULL,
    started_at        INTEGER NOT NULL,
    ended_at          INTEGER,
    agent             TEXT NOT NULL,
    provider          TEXT NOT NULL,
    model             TEXT NOT NULL,
    -- A generation's request is here, as a prompt id and ranges of a thread's messages.
    detail            TEXT NOT NULL,
    -- A reply that never became a message: one in progress, broken off or lost to a crash.
    streamed_text     TEXT NOT NULL DEFAULT '',
    streamed_thinking TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX spans_by_trace ON spans (trace);

-- A thread is one agent's history: a subagent's under the id of its first span, the user's agent's under ''.
CREATE TABLE messages (
    number    INTEGER PRIMARY KEY,
    trace     INTEGER NOT NULL REFERENCES traces (number) ON DELETE CASCADE,
    thread    TEXT NOT NULL,
    position  INTEGER NOT NULL,
    span_id   TEXT NOT NULL,
    role      TEXT NOT NULL,
    text      TEXT NOT NULL,
    thinking  TEXT NOT NULL,
    calls     TEXT,
    call_id   TEXT NOT NULL,
    tool_name TEXT NOT NULL,
    -- Images and signed thinking, as JSON.
    extras    TEXT NOT NULL,
    -- A prompt to work on, which compaction keeps.
    task      INTEGER NOT NULL,
    -- Made by a compaction, and sent only where a range names it.
    aside     INTEGER NOT NULL,
    UNIQUE (trace, thread, position)
) STRICT;

-- A system prompt and its tools, as JSON, under their hash.
CREATE TABLE prompts (
    id      TEXT PRIMARY KEY,
    content TEXT NOT NULL
) STRICT;

-- The words of each ended trace, under its number. See search.go.
CREATE VIRTUAL TABLE search USING fts5 (words, tokenize = ascii, detail = none, columnsize = 0, prefix = '1 2');
INSERT INTO search (search, rank) VALUES ('secure-delete', 1);

-- One row a generation. It has no foreign key and no text, so it outlives its conversation.
CREATE TABLE ledger (
    span_id            TEXT PRIMARY KEY,
    conversation_id    TEXT NOT NULL,
    project            TEXT NOT NULL,
    agent              TEXT NOT NULL,
    model              TEXT NOT NULL,
    started_at         INTEGER NOT NULL,
    requests           INTEGER NOT NULL,
    input_tokens       INTEGER NOT NULL,
    cached_tokens      INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens      INTEGER NOT NULL,
    cost               INTEGER NOT NULL,
    unpriced           INTEGER NOT NULL,
    estimated          INTEGER NOT NULL,
    local              INTEGER NOT NULL,
    model_time         INTEGER NOT NULL,
    local_tokens       INTEGER NOT NULL,
    cacheable_tokens   INTEGER NOT NULL,
    kept_out_tokens    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The ledger summed by quarter hour, of which every time zone's days are made.
CREATE TABLE spend (
    quarter            INTEGER NOT NULL,
    conversation_id    TEXT NOT NULL,
    agent              TEXT NOT NULL,
    model              TEXT NOT NULL,
    project            TEXT NOT NULL,
    requests           INTEGER NOT NULL,
    input_tokens       INTEGER NOT NULL,
    cached_tokens      INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens      INTEGER NOT NULL,
    cost               INTEGER NOT NULL,
    unpriced           INTEGER NOT NULL,
    estimated          INTEGER NOT NULL,
    local              INTEGER NOT NULL,
    model_time         INTEGER NOT NULL,
    local_tokens       INTEGER NOT NULL,
    cacheable_tokens   INTEGER NOT NULL,
    kept_out_tokens    INTEGER NOT NULL,
    PRIMARY KEY (quarter, conversation_id, agent, model)
) STRICT, WITHOUT ROWID;

-- File contents for undo, under their SHA-256.
CREATE TABLE contents (
    hash    BLOB PRIMARY KEY,
    content BLOB NOT NULL
) STRICT;

-- A missing hash is a file that does not exist.
CREATE TABLE changes (
    number         INTEGER PRIMARY KEY,
    trace_id       TEXT NOT NULL REFERENCES traces (id) ON DELETE CASCADE,
    span_id        TEXT NOT NULL,
    agent          TEXT NOT NULL,
    path           TEXT NOT NULL,
    before_hash    BLOB REFERENCES contents (hash),
    before_mode    INTEGER NOT NULL,
    after_hash     BLOB REFERENCES contents (hash),
    after_mode     INTEGER NOT NULL,
    new_dir        TEXT NOT NULL,
    during_command INTEGER NOT NULL
) STRICT;
CREATE INDEX changes_by_trace ON changes (trace_id);
CREATE INDEX changes_by_before ON changes (before_hash);
CREATE INDEX changes_by_after ON changes (after_hash);

-- An empty conversation id stands for the whole project.
CREATE TABLE grants (
    project         TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    kind            TEXT NOT NULL,
    value           TEXT NOT NULL,
    PRIMARY KEY (project, conversation_id, kind, value)
) STRICT, WITHOUT ROWID;

-- The content of a project's own file that the user has vouched for, by its SHA-256.
CREATE TABLE trusted (
    file TEXT PRIMARY KEY,
    hash BLOB NOT NULL
) STRICT;

CREATE TABLE projects (
    path      TEXT PRIMARY KEY,
    opened_at INTEGER NOT NULL
) STRICT;

-- What the window remembers, such as drafts.
CREATE TABLE remembered (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
