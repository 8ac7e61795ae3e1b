package core

import (
	"time"

	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools/files"
)

// Store is what the engine needs from storage.
type Store interface {
	// Begin saves a conversation and the root span of its next trace, and returns its history.
	// It fails if a turn is running there, in this process or another. A replay has no history, and does not.
	Begin(Conversation, Span) (History, error)
	// History returns that of any thread of a conversation.
	History(conversationID, thread string) (History, error)
	// Turns returns the roots of a conversation's history, the latest first. Outline loads the spans of one.
	Turns(conversationID string) ([]Span, error)
	Outline(spanID string) (*Record, error)
	// Request rebuilds what a generation was sent.
	Request(generation Span) (llm.Request, error)
	// Save queues an event without blocking. Flush returns once all queued ones are written.
	Save(Event)
	Flush() error

	// SpentSince sums the ledger, less one trace.
	SpentSince(since time.Time, exceptTraceID string) (Money, error)

	// SaveChanges returns once the changes would survive a power cut.
	SaveChanges([]Change) error
	Changes(traceID string) ([]Change, error)

	// Grants lists those that hold in a conversation, its project's included.
	Grants(project, conversationID string) ([]Grant, error)
	AddGrant(Grant) error
}

// History is what a thread's next run starts from.
type History struct {
	// Conversation is as saved: an earlier one keeps its title.
	Conversation Conversation
	Messages     []Message
	// Kept is from the latest compaction, if any, and Scale from the latest reply.
	Kept  *Kept
	Scale float64
	// Subagents counts those started so far, so that their names stay unique.
	Subagents int
}

// Change is a change to a file, with who made it.
type Change struct {
	files.Change
	TraceID, SpanID string
	// Agent is a name such as general#2.
	Agent string
}

// Grant is a standing grant with its reach.
type Grant struct {
	permit.Grant
	Project string
	// ConversationID is empty for a grant that holds in the whole project.
	ConversationID string
}
