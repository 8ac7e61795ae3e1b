package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"muster/core"
	"muster/core/llm"
)

const selectConversations = `SELECT id, project, title, agent, model, mode, updated_at FROM conversations `

func scanConversation(rows *sql.Rows) (c core.Conversation, err error) {
	err = rows.Scan(&c.ID, &c.Project, &c.Title, &c.Agent, &c.Model, &c.Mode, moment{&c.Updated})
	return c, err
}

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

func loadConversation(db querier, id string) (core.Conversation, error) {
	rows, err := query(db, scanConversation, selectConversations+`WHERE id = ?`, id)
	return only(fmt.Sprintf("conversation %q", id), rows, err)
}

// Conversation returns one conversation.
func (s *Store) Conversation(id string) (core.Conversation, error) {
	return loadConversation(s.reads, id)
}

// Conversations lists a project's conversations, the latest first.
func (s *Store) Conversations(project string) ([]core.Conversation, error) {
	return query(s.reads, scanConversation, selectConversations+`WHERE project = ? ORDER BY updated_at DESC`, project)
}

const selectMessages = `SELECT conversation_id, thread, position, span_id, role, text, thinking, calls, call_id, tool_name, extras, task, aside FROM messages `

func scanMessage(rows *sql.Rows) (m core.Message, err error) {
	var calls, extras []byte
	err = rows.Scan(&m.ConversationID, &m.Thread, &m.Position, &m.SpanID, &m.Role, &m.Text, &m.Thinking, &calls, &m.CallID, &m.ToolName, &extras, &m.Task, &m.Aside)
	if err == nil && calls != nil {
		err = json.Unmarshal(calls, &m.Calls)
	}
	if err == nil && len(extras) > len("{}") {
		err = json.Unmarshal(extras, &m.Extras)
	}
	return m, err
}

func loadThread(db querier, thread string) ([]core.Message, error) {
	return query(db, scanMessage, selectMessages+`WHERE thread = ? ORDER BY position`, thread)
}

const selectSpans = `
	SELECT s.id, s.parent_id, s.trace_id, s.conversation_id, s.kind, s.name, s.status, s.started_at, s.ended_at,
		s.agent, s.provider, s.model, s.detail, s.streamed_text, s.streamed_thinking, l.span_id IS NOT NULL,
		coalesce(l.input_tokens, 0), coalesce(l.cached_tokens, 0), coalesce(l.cache_write_tokens, 0),
		coalesce(l.output_tokens, 0), coalesce(l.cost, 0), coalesce(l.unpriced, 0), coalesce(l.estimated, 0)
	FROM spans s LEFT JOIN ledger l ON l.span_id = s.id `

type storedSpan struct {
	core.Span
	streamed core.Streamed
}

func scanSpan(rows *sql.Rows) (s storedSpan, err error) {
	var detail []byte
	u := &s.Usage
	err = rows.Scan(&s.ID, &s.ParentID, &s.TraceID, &s.ConversationID, &s.Kind, &s.Name, &s.Status, moment{&s.Started}, moment{&s.Ended},
		&s.Agent, &s.Provider, &s.Model, &detail, &s.streamed.Text, &s.streamed.Thinking, &u.Requests,
		&u.Input, &u.Cached, &u.CacheWrite, &u.Output, &u.Cost, &u.Unpriced, &u.Estimated)
	if err == nil {
		err = json.Unmarshal(detail, &s.Detail)
	}
	s.streamed.SpanID = s.ID
	return s, err
}

// Record loads a conversation with all its traces and messages, by replaying them as events.
func (s *Store) Record(conversationID string) (*core.Record, error) {
	record := &core.Record{}
	if err := s.markInterrupted(); err != nil {
		return nil, err
	}
	return record, transact(s.reads, func(tx *sql.Tx) (err error) {
		if record.Conversation, err = loadConversation(tx, conversationID); err != nil {
			return err
		}
		spans, spansErr := query(tx, scanSpan, selectSpans+`WHERE s.conversation_id = ? ORDER BY s.number`, conversationID)
		for _, span := range spans {
			record.Apply(span.Span)
			record.Apply(span.streamed)
		}
		messages, err := query(tx, scanMessage, selectMessages+`WHERE conversation_id = ? ORDER BY number`, conversationID)
		for _, message := range messages {
			record.Apply(message)
		}
		return errors.Join(spansErr, err)
	})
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
	return s.span("a trace was", `WHERE s.kind = 'trace' ORDER BY s.started_at DESC LIMIT 1`)
}

// Request rebuilds exactly what a generation was sent.
func (s *Store) Request(stored core.Request) (llm.Request, error) {
	request := llm.Request{Options: stored.Options}
	prompts, err := query(s.reads, scanValue[[]byte], `SELECT content FROM prompts WHERE id = ?`, stored.PromptID)
	prompt, err := only("the request's prompt was", prompts, err)
	if err != nil {
		return request, err
	}
	if err := json.Unmarshal(prompt, &request.Prompt); err != nil {
		return request, err
	}
	thread, err := loadThread(s.reads, stored.Thread)
	for _, sent := range stored.Ranges {
		for _, message := range thread {
			if sent[0] <= message.Position && message.Position < sent[1] {
				request.Messages = append(request.Messages, message.Message)
			}
		}
	}
	return request, err
}
