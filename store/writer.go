package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"muster/core"
	"muster/core/llm"
)

// batchDelay gathers events into one transaction. It is also the most that a crash can lose.
const batchDelay = 100 * time.Millisecond

// writer saves events off the agents' path.
type writer struct {
	store    *Store
	mailbox  *core.Mailbox
	stopping chan struct{}
	running  sync.WaitGroup

	mu sync.Mutex
	// unsaved holds a batch that failed, on a full disk say, until a later attempt works.
	unsaved []core.Event
}

func startWriter(s *Store) *writer {
	w := &writer{store: s, mailbox: core.NewMailbox(), stopping: make(chan struct{})}
	w.running.Go(func() {
		for {
			select {
			case <-w.mailbox.Ready():
			case <-w.stopping:
				return
			}
			select {
			case <-time.After(batchDelay):
				_ = w.flush() // tried again with the next batch, and reported when the turn ends
			case <-w.stopping:
				return
			}
		}
	})
	return w
}

func (w *writer) stop() error {
	close(w.stopping)
	w.running.Wait()
	return w.flush()
}

func (w *writer) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsaved = append(w.unsaved, w.mailbox.Take()...); len(w.unsaved) == 0 {
		return nil
	}
	if err := w.store.write(func(tx *sql.Tx) error { return saveBatch(tx, w.unsaved) }); err != nil {
		return fmt.Errorf("%s: %w", w.store.path, err)
	}
	w.unsaved = nil
	return nil
}

// Save queues an event.
func (s *Store) Save(event core.Event) { s.writer.mailbox.Put(event) }

// Flush writes all queued events.
func (s *Store) Flush() error { return s.writer.flush() }

func saveBatch(tx *sql.Tx, events []core.Event) error {
	// A span is written once, as it last was, at the place where it first came.
	latest := map[string]core.Span{}
	answered := map[string]bool{}
	for _, event := range events {
		switch event := event.(type) {
		case core.Span:
			latest[event.ID] = event
		case core.Message:
			answered[event.SpanID] = answered[event.SpanID] || event.Role == llm.Assistant
		}
	}
	for _, event := range events {
		var err error
		switch event := event.(type) {
		case core.Span:
			if span, due := latest[event.ID]; due {
				delete(latest, event.ID)
				err = saveSpan(tx, span, nil)
			}
		case core.Message:
			err = saveMessage(tx, event)
		case core.Streamed:
			if !answered[event.SpanID] {
				_, err = tx.Exec(`UPDATE spans SET streamed_text = streamed_text || ?, streamed_thinking = streamed_thinking || ? WHERE id = ?`,
					event.Text, event.Thinking, event.SpanID)
			}
		case core.HandedOff:
			_, err = tx.Exec(`UPDATE conversations SET agent = ? WHERE id = ?`, event.Agent, event.ConversationID)
		case core.Prompt:
			_, err = tx.Exec(`INSERT OR IGNORE INTO prompts (id, content) VALUES (?, ?)`, event.ID, asJSON(event.Prompt))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func asJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the engine's types always encode
	}
	return string(encoded)
}

func saveSpan(tx *sql.Tx, s core.Span, owner *string) error {
	_, err := tx.Exec(`
		INSERT INTO spans (id, parent_id, trace_id, conversation_id, kind, name, status, started_at, ended_at, agent, provider, model, owner, detail)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, ended_at = excluded.ended_at,
			provider = excluded.provider, model = excluded.model, detail = excluded.detail`,
		s.ID, s.ParentID, s.TraceID, s.ConversationID, s.Kind, s.Name, s.Status, micros(s.Started), micros(s.Ended),
		s.Agent, s.Provider, s.Model, owner, asJSON(s.Detail))
	if err != nil || s.Kind != core.GenerationSpan {
		return err
	}
	u := s.Usage
	_, err = tx.Exec(`
		INSERT OR REPLACE INTO ledger (span_id, trace_id, conversation_id, project, agent, provider, model, started_at, model_time,
			input_tokens, cached_tokens, cache_write_tokens, output_tokens, cost, unpriced, estimated, cache_reported)
		SELECT ?, ?, id, project, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM conversations WHERE id = ?`,
		s.ID, s.TraceID, s.Agent, s.Provider, s.Model, micros(s.Started), s.Duration().Microseconds(),
		u.Input, u.Cached, u.CacheWrite, u.Output, u.Cost, u.Unpriced, u.Estimated, s.CacheReported, s.ConversationID)
	return err
}

func saveMessage(tx *sql.Tx, m core.Message) error {
	var calls *string
	if len(m.Calls) > 0 {
		calls = new(asJSON(m.Calls))
	}
	_, err := tx.Exec(`
		INSERT INTO messages (conversation_id, thread, position, span_id, role, text, thinking, calls, call_id, tool_name, extras, task, aside)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.ConversationID, m.Thread, m.Position, m.SpanID, m.Role, m.Text, m.Thinking, calls, m.CallID, m.ToolName, asJSON(m.Extras), m.Task, m.Aside)
	if err == nil && m.Role == llm.Assistant {
		_, err = tx.Exec(`UPDATE spans SET streamed_text = '', streamed_thinking = '' WHERE id = ?`, m.SpanID)
	}
	return err
}
