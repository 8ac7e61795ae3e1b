package store

import (
	"database/sql"
	"encoding/json"
	"errors"

	"muster/core"
)

// ErrBusy refuses a second turn in a conversation, which would tangle its history.
var ErrBusy = errors.New("a turn is still running in this conversation. Wait for it or stop it, or start a new conversation")

// Begin saves a conversation and the root of its next trace, and returns its history.
func (s *Store) Begin(conversation core.Conversation, root core.Span) (history core.History, err error) {
	name, err := s.owner.claim()
	if err = errors.Join(err, s.Flush(), s.markInterrupted()); err != nil {
		return history, err
	}
	err = s.write(func(tx *sql.Tx) error {
		var busy bool
		err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM spans WHERE conversation_id = ? AND kind = 'trace' AND status = 'running')`, conversation.ID).Scan(&busy)
		if busy {
			return ErrBusy
		}
		if err = errors.Join(err, saveConversation(tx, conversation), saveSpan(tx, root, &name)); err != nil {
			return err
		}
		history, err = loadHistory(tx, conversation.ID, conversation.ID)
		return err
	})
	return history, err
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
	err = tx.QueryRow(`
		WITH done AS (SELECT number, kind, detail FROM spans WHERE conversation_id = ?1 AND status = 'done')
		SELECT
			(SELECT count(DISTINCT name) FROM spans WHERE conversation_id = ?1 AND kind = 'agent'),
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
	history.Messages, err = loadThread(tx, thread)
	return history, errors.Join(conversationErr, err, json.Unmarshal(kept, &history.Kept))
}

func saveConversation(tx *sql.Tx, c core.Conversation) error {
	_, err := tx.Exec(`
		INSERT INTO conversations (id, project, title, agent, model, mode, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET agent = excluded.agent, model = excluded.model, mode = excluded.mode, updated_at = excluded.updated_at`,
		c.ID, c.Project, c.Title, c.Agent, c.Model, c.Mode, micros(c.Updated))
	return err
}
