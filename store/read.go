package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"muster/core"
	"muster/core/llm"
)

// catchUp writes what a reader should see. On a full disk, what is saved can still be read.
func (s *Store) catchUp() { _, _ = s.Flush(), s.markInterrupted() }

// only returns the one row of a result, or an error that says what was not there.
func only[T any](what string, rows []T, err error) (row T, _ error) {
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, fmt.Errorf("%s %w", what, ErrNotFound)
	}
	return rows[0], nil
}

const (
	selectMessages = `SELECT thread, position, span_id, role, text, thinking, calls, call_id, tool_name, extras, task, aside FROM messages `
	selectThread   = selectMessages + `WHERE trace IN line AND thread = ?2 ORDER BY position, number`
)

func scanMessage(rows *sql.Rows) (m core.Message, err error) {
	var calls, extras sql.RawBytes
	err = rows.Scan(&m.Thread, &m.Position, &m.SpanID, (*string)(&m.Role), &m.Text, &m.Thinking, &calls, &m.CallID, &m.ToolName, &extras, &m.Task, &m.Aside)
	if err == nil && len(calls) > 0 {
		err = json.Unmarshal(calls, &m.Calls)
	}
	if err == nil && len(extras) > len("{}") {
		err = json.Unmarshal(extras, &m.Extras)
	}
	return m, err
}

var selectSpans = `
	SELECT s.id, s.parent_id, t.id, t.conversation_id, s.kind, s.name, s.status, s.started_at, s.ended_at,
		s.agent, s.provider, s.model, s.detail, s.streamed_text, s.streamed_thinking, ` + each(usageColumns, "coalesce(l.@, 0)") + `
	FROM spans s JOIN traces t ON t.number = s.trace LEFT JOIN ledger l ON s.kind = 'generation' AND l.span_id = s.id `

type storedSpan struct {
	core.Span
	streamed core.Streamed
}

func scanSpan(rows *sql.Rows) (s storedSpan, err error) {
	var detail sql.RawBytes
	err = rows.Scan(append([]any{
		&s.ID, &s.ParentID, &s.TraceID, &s.ConversationID, (*string)(&s.Kind), &s.Name, (*string)(&s.Status), moment{&s.Started}, moment{&s.Ended},
		&s.Agent, &s.Provider, &s.Model, &detail, &s.streamed.Text, &s.streamed.Thinking,
	}, usageFields(&s.Usage)...)...)
	if err == nil {
		err = json.Unmarshal(detail, &s.Detail)
	}
	s.streamed.SpanID = s.ID
	return s, err
}

// selection picks traces by an id, which is ?1: a WITH clause if it needs one, and a query for their numbers.
type selection struct{ with, traces, conversation string }

var (
	wholeConversation = selection{lineOfConversation, `SELECT trace FROM line UNION SELECT number FROM traces WHERE conversation_id = ?1`, `?1`}
	traceOfSpan       = selection{``, `SELECT trace FROM spans WHERE id = ?1`, `(SELECT conversation_id FROM traces JOIN spans s ON trace = traces.number WHERE s.id = ?1)`}
)

// load replays stored rows as events.
func (s *Store) load(what, id string, pick selection, withMessages bool) (*core.Record, error) {
	record := &core.Record{}
	s.catchUp()
	return record, transact(s.reads, func(tx *sql.Tx) (err error) {
		conversations, err := query(tx, scanConversation, selectConversations+`WHERE id = `+pick.conversation, id)
		if record.Conversation, err = only(fmt.Sprintf("%s %q", what, id), conversations, err); err != nil {
			return err
		}
		// The messages are read meanwhile, on another core. They are then no older than the spans, which is all that matters.
		picked := `WHERE trace IN (` + pick.traces + `) ORDER BY trace, `
		var messages []*core.Message
		var messagesErr error
		var reading sync.WaitGroup
		if withMessages {
			reading.Go(func() {
				messages, messagesErr = query(s.reads, func(rows *sql.Rows) (*core.Message, error) {
					message, err := scanMessage(rows)
					return &message, err
				}, pick.with+selectMessages+picked+`thread, position`, id)
			})
		}
		_, err = query(tx, func(rows *sql.Rows) (none struct{}, _ error) {
			span, err := scanSpan(rows)
			if record.Apply(span.Span); span.streamed.Text+span.streamed.Thinking != "" {
				record.Apply(span.streamed)
			}
			return none, err
		}, pick.with+selectSpans+picked+`s.number`, id)
		reading.Wait()
		for _, message := range messages {
			record.Apply(*message)
		}
		return errors.Join(err, messagesErr)
	})
}

// Record loads a conversation with all its traces and messages.
func (s *Store) Record(conversationID string) (*core.Record, error) {
	return s.load("conversation", conversationID, wholeConversation, true)
}

// Trace loads the one trace that a span is in, with its messages.
func (s *Store) Trace(spanID string) (*core.Record, error) {
	return s.load("span", spanID, traceOfSpan, true)
}

// Outline is Trace without the messages, which are most of its size.
func (s *Store) Outline(spanID string) (*core.Record, error) {
	return s.load("span", spanID, traceOfSpan, false)
}

func (s *Store) span(what, clause string, args ...any) (core.Span, error) {
	rows, err := query(s.reads, scanSpan, selectSpans+clause, args...)
	found, err := only(what, rows, err)
	return found.Span, err
}

// Span returns one span.
func (s *Store) Span(id string) (core.Span, error) {
	return s.span(fmt.Sprintf("span %q", id), `WHERE s.id = ?`, id)
}

// LatestTrace returns the root of the trace that started last, in any project.
func (s *Store) LatestTrace() (core.Span, error) {
	return s.span("a trace was", `WHERE s.id = (SELECT id FROM traces ORDER BY started_at DESC LIMIT 1)`)
}

// Prompt returns a system prompt and its tools.
func (s *Store) Prompt(id string) (prompt llm.Prompt, err error) {
	prompts, err := query(s.reads, scanValue[[]byte], `SELECT content FROM prompts WHERE id = ?`, id)
	content, err := only("the request's prompt was", prompts, err)
	if err == nil {
		err = json.Unmarshal(content, &prompt)
	}
	return prompt, err
}

// Thread returns an agent's messages up to the end of a trace.
func (s *Store) Thread(traceID, thread string) ([]core.Message, error) {
	return query(s.reads, scanMessage, lineUpToTrace+selectThread, traceID, thread)
}

// Request rebuilds exactly what a generation was sent.
func (s *Store) Request(generation core.Span) (llm.Request, error) {
	s.catchUp()
	stored := generation.Request
	prompt, promptErr := s.Prompt(stored.PromptID)
	thread, err := s.Thread(generation.TraceID, stored.Thread)
	return llm.Request{Options: stored.Options, Prompt: prompt, Messages: stored.Pick(thread)}, errors.Join(promptErr, err)
}
