package core

import (
	"time"

	"muster/core/llm"
	"muster/core/permit"
)

// Event is one of [Conversation], [Span], [Message], [Streamed], [Prompt], [HandedOff],
// [Approval] and [Settled]. A conversation or a span is sent whole each time that it changes.
type Event interface{ conversation() string }

// ConversationOf returns the id of the conversation that an event belongs to.
func ConversationOf(event Event) string { return event.conversation() }

// Conversation is a chat in a project, with the choices of its latest turn.
type Conversation struct {
	ID      string
	Project string
	Title   string
	Agent   string
	Model   string
	Mode    permit.Mode
	Updated time.Time
}

// MainThread holds the history of the agent that talks to the user.
const MainThread = ""

// Message is a message at its place in a thread: a conversation's history, or a subagent's.
type Message struct {
	ConversationID string
	// Thread is [MainThread], or the id of the subagent's span.
	Thread   string
	Position int
	// SpanID is the span that the message came from.
	SpanID string
	// Task marks a prompt to work on, as against other words in the user's role.
	Task bool
	// Aside marks what a compaction made. It is sent only where a request or a [Kept] names it.
	Aside bool
	llm.Message
}

// Streamed is more of a reply that is being written.
type Streamed struct {
	ConversationID string
	SpanID         string
	Text, Thinking string
}

// Prompt is a system prompt with its tools, which requests refer to by a hash of both.
type Prompt struct {
	ConversationID, TraceID string
	ID                      string
	llm.Prompt
}

// HandedOff says that another agent answers the user from now on.
type HandedOff struct{ ConversationID, Agent string }

// Settled says that an approval is no longer waiting.
type Settled struct{ ConversationID, ApprovalID string }

func (c Conversation) conversation() string { return c.ID }
func (s Span) conversation() string         { return s.ConversationID }
func (m Message) conversation() string      { return m.ConversationID }
func (s Streamed) conversation() string     { return s.ConversationID }
func (p Prompt) conversation() string       { return p.ConversationID }
func (h HandedOff) conversation() string    { return h.ConversationID }
func (a Approval) conversation() string     { return a.ConversationID }
func (s Settled) conversation() string      { return s.ConversationID }
