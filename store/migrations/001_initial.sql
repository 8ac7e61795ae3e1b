-- Times are microseconds since 1970, UTC. Money is in billionths of a dollar.

CREATE TABLE conversations (
    id          TEXT PRIMARY KEY,
    project     TEXT NOT NULL,
    title       TEXT NOT NULL,
    agent       TEXT NOT NULL,
    model       TEXT NOT NULL,
    mode        TEXT NOT NULL,
    updated_at  INTEGER NOT NULL,
    -- A fork's thread begins with the messages of another that lie before a position.
    forked_from TEXT REFERENCES conversations (id),
    forked_at   INTEGER
) STRICT;
CREATE INDEX conversations_by_project ON conversations (project, updated_at);

-- Rows are in the order that the spans started, so a parent comes before its children.
CREATE TABLE spans (
    number            INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    parent_id         TEXT NOT NULL,
    trace_id          TEXT NOT NULL,
    conversation_id   TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    kind              TEXT NOT NULL,
    name              TEXT NOT NULL,
    status            TEXT NOT NULL,
    started_at        INTEGER NOT NULL,
    ended_at          INTEGER,
    agent             TEXT NOT NULL,
    provider          TEXT NOT NULL,
    model             TEXT NOT NULL,
    -- On a trace: the process that runs it. See owner.go.
    owner             TEXT,
    -- A generation's request is here, as a prompt id and ranges of a thread's messages.
    detail            TEXT NOT NULL,
    -- A reply that never became a message: one in progress, broken off or lost to a crash.
    streamed_text     TEXT NOT NULL DEFAULT '',
    streamed_thinking TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX spans_by_conversation ON spans (conversation_id, trace_id);
CREATE INDEX traces_by_time ON spans (started_at) WHERE kind = 'trace';
CREATE INDEX running_traces ON spans (conversation_id) WHERE kind = 'trace' AND status = 'running';

-- A thread is a conversation's history, or a subagent's under the id of its span.
CREATE TABLE messages (
    number          INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    thread          TEXT NOT NULL,
    position        INTEGER NOT NULL,
    span_id         TEXT NOT NULL,
    role            TEXT NOT NULL,
    text            TEXT NOT NULL,
    thinking        TEXT NOT NULL,
    calls           TEXT,
    call_id         TEXT NOT NULL,
    tool_name       TEXT NOT NULL,
    -- Images and signed thinking, as JSON.
    extras          TEXT NOT NULL,
    -- A prompt to work on, which compaction keeps.
    task            INTEGER NOT NULL,
    -- Made by a compaction, and sent only where a range names it.
    aside           INTEGER NOT NULL,
    UNIQUE (thread, position)
) STRICT;
CREATE INDEX messages_by_conversation ON messages (conversation_id);

-- A system prompt and its tools, as JSON, under their hash.
CREATE TABLE prompts (
    id      TEXT PRIMARY KEY,
    content TEXT NOT NULL
) STRICT;

-- One row a generation. It has no foreign key and no text, so it outlives its conversation.
CREATE TABLE ledger (
    span_id            TEXT PRIMARY KEY,
    trace_id           TEXT NOT NULL,
    conversation_id    TEXT NOT NULL,
    project            TEXT NOT NULL,
    agent              TEXT NOT NULL,
    provider           TEXT NOT NULL,
    model              TEXT NOT NULL,
    started_at         INTEGER NOT NULL,
    model_time         INTEGER NOT NULL,
    input_tokens       INTEGER NOT NULL,
    cached_tokens      INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens      INTEGER NOT NULL,
    cost               INTEGER NOT NULL,
    unpriced           INTEGER NOT NULL,
    estimated          INTEGER NOT NULL,
    cache_reported     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_by_time ON ledger (started_at);

-- File contents for undo, under their SHA-256.
CREATE TABLE contents (
    hash    BLOB PRIMARY KEY,
    content BLOB NOT NULL
) STRICT;

-- A missing hash is a file that does not exist.
CREATE TABLE changes (
    number         INTEGER PRIMARY KEY,
    trace_id       TEXT NOT NULL REFERENCES spans (id) ON DELETE CASCADE,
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
