package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mattn/go-sqlite3"

	"muster/core"
	"muster/core/llm"
)

// batchDelay gathers the events between two steps into one transaction. It is the most streamed
// text that a crash can lose; the engine flushes each step itself.
const batchDelay = 250 * time.Millisecond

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
	w.running.Go(w.run)
	return w
}

func (w *writer) run() {
	const retryDelay = 2 * time.Second
	var retry <-chan time.Time
	for {
		select {
		case <-w.mailbox.Ready():
		case <-retry:
		case <-w.stopping:
			return
		}
		select {
		case <-time.After(batchDelay):
		case <-w.stopping:
			return
		}
		if retry = nil; w.flush() != nil { // a turn reports it at its next step
			retry = time.After(retryDelay)
		}
	}
}

func (w *writer) stop() error {
	close(w.stopping)
	w.running.Wait()
	if w.flush() != nil {
		return fmt.Errorf("the last step is not saved in %s", w.store.path)
	}
	return nil
}

func (w *writer) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsaved = append(w.unsaved, w.mailbox.Take()...); len(w.unsaved) == 0 {
		return nil
	}
	if err := w.store.write(func(tx *sql.Tx) error { return saveBatch(tx, w.unsaved) }); err != nil {
		return err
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
				err = saveSpan(tx, span)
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
			err = errors.Join(err, saveUse(tx, event.TraceID, "prompt", event.ID))
		}
		// A row whose trace is gone can never be saved, and would hold up all that comes after it.
		if failure, _ := errors.AsType[sqlite3.Error](err); err != nil && failure.ExtendedCode != sqlite3.ErrConstraintNotNull {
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

func saveSpan(tx *sql.Tx, s core.Span) error {
	detail := asJSON(s.Detail)
	updated, err := tx.Exec(`UPDATE spans SET status = ?, ended_at = ?, provider = ?, model = ?, detail = ? WHERE id = ?`,
		s.Status, micros(s.Ended), s.Provider, s.Model, detail, s.ID)
	if err != nil {
		return err
	}
	known, _ := updated.RowsAffected() // this driver always knows
	if known == 0 {
		_, err = tx.Exec(`
			INSERT INTO spans (id, parent_id, trace, kind, name, status, started_at, ended_at, agent, provider, model, detail)
			VALUES (?, ?, (SELECT number FROM traces WHERE id = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			s.ID, s.ParentID, s.TraceID, s.Kind, s.Name, s.Status, micros(s.Started), micros(s.Ended), s.Agent, s.Provider, s.Model, detail)
	}
	switch {
	case err != nil:
	case s.Kind == core.TraceSpan:
		_, err = tx.Exec(`UPDATE traces SET status = ?, ended_at = ? WHERE id = ?`, s.Status, micros(s.Ended), s.ID)
	case s.Kind == core.AgentSpan && known == 0:
		_, err = tx.Exec(`UPDATE traces SET subagents = subagents + 1 WHERE id = ?`, s.TraceID)
	case s.Kind == core.GenerationSpan:
		err = book(tx, s, known == 0)
	}
	return err
}

func saveUse(tx *sql.Tx, traceID, kind, name string) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO uses (kind, name, trace) SELECT ?, ?, number FROM traces WHERE id = ?`, kind, name, traceID)
	return err
}

func saveMessage(tx *sql.Tx, m core.Message) error {
	var calls *string
	if len(m.Calls) > 0 {
		calls = new(asJSON(m.Calls))
	}
	_, err := tx.Exec(`
		INSERT INTO messages (trace, thread, position, span_id, role, text, thinking, calls, call_id, tool_name, extras, task, aside)
		VALUES ((SELECT trace FROM spans WHERE id = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.SpanID, m.Thread, m.Position, m.SpanID, m.Role, m.Text, m.Thinking, calls, m.CallID, m.ToolName, asJSON(m.Extras), m.Task, m.Aside)
	if err == nil && m.Role == llm.Assistant {
		_, err = tx.Exec(`UPDATE spans SET streamed_text = '', streamed_thinking = '' WHERE id = ?`, m.SpanID)
	}
	return err
}
