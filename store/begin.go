package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"

	"muster/core"
)

// ErrBusy refuses a second turn in a conversation, which would tangle its history.
var ErrBusy = errors.New("a turn is still running in this conversation. Wait for it or stop it, or start a new conversation")

// Each of these names as line the traces of a history: that up to the trace ?1, or that of the conversation ?1.
const (
	lineStart          = `WITH RECURSIVE line (trace) AS (`
	lineEnd            = ` UNION ALL SELECT previous FROM line JOIN traces ON number = trace) `
	lineUpToTrace      = lineStart + `SELECT number FROM traces WHERE id = ?1` + lineEnd
	lineOfConversation = lineStart + `SELECT head FROM conversations WHERE id = ?1` + lineEnd
)

// Begin saves a conversation and the root of its next trace, and returns its history.
func (s *Store) Begin(conversation core.Conversation, root core.Span) (history core.History, err error) {
	name, err := s.owner.claim()
	if err = cmp.Or(err, s.Flush(), s.markInterrupted()); err != nil {
		return history, err
	}
	err = s.write(func(tx *sql.Tx) (err error) {
		if root.Replays != "" {
			history.Conversation, err = loadConversation(tx, conversation.ID)
			return errors.Join(err, beginReplay(tx, root, name))
		}
		if err := beginTurn(tx, conversation, root, name); err != nil {
			return err
		}
		history, err = loadHistory(tx, conversation.ID, core.MainThread)
		return err
	})
	return history, err
}

func beginTurn(tx *sql.Tx, c core.Conversation, root core.Span, owner string) error {
	var previous, beforeThat sql.NullInt64
	var last, status string
	err := tx.QueryRow(`SELECT number, previous, t.id, status FROM conversations c JOIN traces t ON number = head WHERE c.id = ?`, c.ID).
		Scan(&previous, &beforeThat, &last, &status)
	switch {
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		return err
	case core.Status(status) == core.Running:
		return ErrBusy
	case root.Replaces == last:
		previous = beforeThat
	case root.Replaces != "":
		return errors.New("only the last turn can be answered anew, and another has come since")
	}
	_, err = tx.Exec(`
		INSERT INTO conversations (id, project, title, agent, model, mode, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET agent = excluded.agent, model = excluded.model, mode = excluded.mode, updated_at = excluded.updated_at`,
		c.ID, c.Project, c.Title, c.Agent, c.Model, c.Mode, micros(c.Updated))
	if err = errors.Join(err, saveTrace(tx, root, previous, owner)); err != nil {
		return err
	}
	_, err = tx.Exec(`UPDATE conversations SET head = (SELECT number FROM traces WHERE id = ?) WHERE id = ?`, root.ID, c.ID)
	return err
}

// beginReplay goes on from the trace of the original, whose messages its request refers to.
func beginReplay(tx *sql.Tx, root core.Span, owner string) error {
	var original sql.NullInt64
	if err := tx.QueryRow(`SELECT trace FROM spans WHERE id = ?`, root.Replays).Scan(&original); err != nil {
		return err
	}
	return saveTrace(tx, root, original, owner)
}

func saveTrace(tx *sql.Tx, root core.Span, previous sql.NullInt64, owner string) error {
	title := root.Title
	if root.Name == core.UndoName || root.Name == core.RedoName { // theirs only lists files
		title = root.Name + ": " + title
	}
	_, err := tx.Exec(`
		INSERT INTO traces (id, conversation_id, project, previous, title, status, started_at, owner, exported)
		SELECT ?, id, project, ?, ?, ?, ?, ?, iif(?, 0, NULL) FROM conversations WHERE id = ?`,
		root.ID, previous, title, root.Status, micros(root.Started), owner, root.Export, root.ConversationID)
	if err != nil {
		return err
	}
	return saveSpan(tx, root)
}

// Turns returns the roots of the traces in a conversation's history, the latest first.
func (s *Store) Turns(conversationID string) ([]core.Span, error) {
	return query(s.reads, func(rows *sql.Rows) (core.Span, error) {
		stored, err := scanSpan(rows)
		return stored.Span, err
	}, lineOfConversation+selectSpans+`WHERE t.number IN line AND s.id = t.id ORDER BY t.number DESC`, conversationID)
}

// History returns what a thread's next run starts from.
func (s *Store) History(conversationID, thread string) (history core.History, err error) {
	err = transact(s.reads, func(tx *sql.Tx) error {
		history, err = loadHistory(tx, conversationID, thread)
		return err
	})
	return history, err
}

func loadHistory(tx *sql.Tx, id, thread string) (history core.History, err error) {
	var kept []byte
	err = tx.QueryRow(lineOfConversation+`, done AS (SELECT number, kind, detail FROM spans WHERE trace IN line AND status = 'done')
		SELECT
			(SELECT count(DISTINCT name) FROM spans WHERE trace IN line AND kind = 'agent'),
			coalesce((SELECT detail -> 'kept' FROM done
				WHERE kind = 'compaction' AND detail ->> '$.kept.thread' = ?2 ORDER BY number DESC LIMIT 1), 'null'),
			coalesce((SELECT detail ->> '$.context.scale' FROM done
				WHERE kind = 'generation' AND detail ->> '$.request.thread' = ?2 ORDER BY number DESC LIMIT 1), 0)`,
		id, thread).Scan(&history.Subagents, &kept, &history.Scale)
	if err != nil {
		return history, err
	}
	var conversationErr error
	history.Conversation, conversationErr = loadConversation(tx, id)
	history.Messages, err = query(tx, scanMessage, lineOfConversation+selectThread, id, thread)
	return history, errors.Join(conversationErr, err, json.Unmarshal(kept, &history.Kept))
}
