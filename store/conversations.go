package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/core"
)

const selectConversations = `SELECT id, project, title, agent, model, mode, updated_at FROM conversations `

func scanConversation(rows *sql.Rows) (c core.Conversation, err error) {
	err = rows.Scan(&c.ID, &c.Project, &c.Title, &c.Agent, &c.Model, &c.Mode, moment{&c.Updated})
	return c, err
}

func loadConversation(db querier, id string) (core.Conversation, error) {
	rows, err := query(db, scanConversation, selectConversations+`WHERE id = ?`, id)
	return only(fmt.Sprintf("conversation %q", id), rows, err)
}

// Conversation returns one conversation.
func (s *Store) Conversation(id string) (core.Conversation, error) {
	return loadConversation(s.reads, id)
}

// Conversations lists a project's latest conversations, or those with a text in their title or in a turn.
func (s *Store) Conversations(ctx context.Context, project, text string, limit int) ([]core.Conversation, error) {
	const latest = selectConversations + `WHERE project = ? ORDER BY updated_at DESC LIMIT ?`
	wanted := parseSearch(text)
	if len(wanted) == 0 {
		return query(s.reads, scanConversation, latest, project, limit)
	}
	traces, tracesErr := s.Traces(ctx, TraceQuery{Project: project, Text: text, Limit: limit, oneEach: true})
	all, err := query(s.reads, scanConversation, latest, project, -1)
	found := map[string]bool{}
	for _, trace := range traces {
		found[trace.ConversationID] = true
	}
	all = slices.DeleteFunc(all, func(c core.Conversation) bool { return !found[c.ID] && !wanted.allIn(strings.ToLower(c.Title)) })
	return all[:min(len(all), limit)], errors.Join(tracesErr, err)
}

// SaveChoices keeps a conversation's agent, model and mode, if it has been saved at all.
func (s *Store) SaveChoices(c core.Conversation) error {
	_, err := s.writes.Exec(`UPDATE conversations SET agent = ?, model = ?, mode = ? WHERE id = ?`, c.Agent, c.Model, c.Mode, c.ID)
	return err
}

// Rename changes a conversation's title.
func (s *Store) Rename(id, title string) error {
	if title = strings.Join(strings.Fields(title), " "); title == "" {
		return errors.New("a title cannot be empty")
	}
	_, err := s.writes.Exec(`UPDATE conversations SET title = ? WHERE id = ?`, title, id)
	return err
}

// Fork saves a new conversation whose history is all that came before a turn. That is shared, not copied.
func (s *Store) Fork(from core.Conversation, traceID, title string) (id string, err error) {
	saved, err := query(s.writes, scanValue[string], `
		INSERT INTO conversations (id, project, title, agent, model, mode, updated_at, head)
		SELECT ?, project, ?, ?, ?, ?, ?, previous FROM traces WHERE id = ? RETURNING id`,
		core.NewID(), title, from.Agent, from.Model, from.Mode, micros(time.Now()), traceID)
	return only("the turn to fork at was", saved, err)
}

// Delete removes all of a conversation's text from the file and its index, and gives the space back.
// Its spend stays. The turns that a fork shares become the fork's.
func (s *Store) Delete(id string) error {
	if err := errors.Join(s.Flush(), s.markInterrupted()); err != nil {
		return err
	}
	err := s.write(func(tx *sql.Tx) error {
		running, err := query(tx, scanValue[string], `SELECT id FROM traces WHERE conversation_id = ? AND status = 'running'`, id)
		if err != nil || len(running) > 0 {
			return errors.Join(err, errors.New("a turn is still running in this conversation. Stop it, and then delete it"))
		}
		err = execAll(tx, []any{id, DraftKey(id), AttachmentsKey(id)}, `
			WITH RECURSIVE line (trace, heir) AS (
				SELECT head, id FROM conversations WHERE id != ?1 AND project = (SELECT project FROM conversations WHERE id = ?1)
				UNION ALL SELECT previous, heir FROM line JOIN traces ON number = trace)
			UPDATE traces SET conversation_id = heir FROM line WHERE number = trace AND conversation_id = ?1`,
			`DELETE FROM search WHERE rowid IN (SELECT number FROM traces WHERE conversation_id = ?1)`,
			`DELETE FROM grants WHERE conversation_id = ?1 AND ?1 != ''`,
			`DELETE FROM remembered WHERE key IN (?2, ?3)`,
			`DELETE FROM conversations WHERE id = ?1`)
		if err != nil {
			return err
		}
		return execAll(tx, nil,
			`DELETE FROM prompts WHERE NOT EXISTS (SELECT 1 FROM uses WHERE kind = 'prompt' AND name = prompts.id)`,
			`DELETE FROM contents WHERE NOT EXISTS (SELECT 1 FROM changes WHERE before_hash = hash OR after_hash = hash)`)
	})
	if err != nil {
		return err
	}
	// The vacuum frees one page for each row that is read. The log would keep the old pages until it is reused.
	_, err = query(s.writes, func(*sql.Rows) (struct{}, error) { return struct{}{}, nil }, `PRAGMA incremental_vacuum`)
	// It holds up every turn while it waits for readers, so it does not wait long.
	_, logErr := s.writes.Exec(`PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = ` + busyTimeout)
	return errors.Join(err, logErr)
}
