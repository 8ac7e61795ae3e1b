package core

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"muster/core/config"
	"muster/core/llm"
)

// Kind is what a span stands for.
type Kind string

// A trace is one turn. Its agent's generations and tool calls lie directly below it, and a
// task call holds an agent span with generations and tool calls of its own. A compaction holds
// the generations that wrote its summary, if it needed one. A workflow's trace holds steps, and
// each of those its agents. A message is one that the user sent to a running agent.
const (
	TraceSpan      Kind = "trace"
	AgentSpan      Kind = "agent"
	GenerationSpan Kind = "generation"
	ToolSpan       Kind = "tool"
	CompactionSpan Kind = "compaction"
	StepSpan       Kind = "step"
	MessageSpan    Kind = "message"
)

// Status says whether a span has ended, and how.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Done        Status = "done"
	Failed      Status = "failed"
	Rejected    Status = "rejected"
	Cancelled   Status = "cancelled"
	Limit       Status = "limit"
	Incomplete  Status = "incomplete"
	Interrupted Status = "interrupted"
)

// Phase is what a running span is busy with.
type Phase string

// The phases.
const (
	Queued      Phase = "queued"
	Thinking    Phase = "thinking"
	Preparing   Phase = "preparing"
	Writing     Phase = "writing"
	RunningTool Phase = "tool"
	Asking      Phase = "approval"
	Compacting  Phase = "compacting"
)

// Span is one piece of work in a trace.
type Span struct {
	ID, ParentID   string
	TraceID        string
	ConversationID string
	Kind           Kind
	Name           string
	Status         Status
	Started, Ended time.Time
	// Agent is the role that did the work, such as "explorer".
	Agent string
	// Provider and Model are set on generations, and on the agents and traces that make them.
	Provider, Model string
	// Usage is set on generations only.
	Usage Usage
	Detail
}

// Detail is the part of a span that no query needs.
type Detail struct {
	// Title is a turn's prompt, a subagent's task or a call's subject.
	Title string `json:"title,omitempty"`
	Phase Phase  `json:"phase,omitempty"`
	// Problem says why the status is not done.
	Problem string `json:"problem,omitempty"`
	// Waited is the time spent queued before a generation, or on approval within a tool call.
	Waited time.Duration `json:"waited,omitempty"`

	// Notices, one to a line, are what a trace has to tell the user.
	Notices string `json:"notices,omitempty"`
	// Workflow and Input are set on the trace of a workflow.
	Workflow string `json:"workflow,omitempty"`
	Input    string `json:"input,omitempty"`
	// Replaces is the turn that a trace answers anew, and Replays the generation that it sends again.
	Replaces string `json:"replaces,omitempty"`
	Replays  string `json:"replays,omitempty"`
	// Export is set on a trace that is owed to a collector.
	Export bool `json:"export,omitempty"`

	MaxSteps int `json:"max_steps,omitempty"`
	// Thread holds a subagent's history, and Above the roles that it works for, joined by slashes.
	Thread string `json:"thread,omitempty"`
	Above  string `json:"above,omitempty"`
	// Job and Report let a workflow's next run skip a subagent that finished.
	Job    string `json:"job,omitempty"`
	Report string `json:"report,omitempty"`

	Request       *Request      `json:"request,omitempty"`
	FirstToken    time.Duration `json:"first_token,omitempty"`
	Thought       time.Duration `json:"thought,omitempty"`
	CacheReported bool          `json:"cache_reported,omitempty"`
	// KeptOut is what a subagent's context grew by since its last step: tokens that its caller never reads.
	KeptOut int64 `json:"kept_out,omitempty"`
	// Context is how full the agent's window is, as of a generation or after a compaction.
	Context Fill `json:"context,omitzero"`
	// Kept is the history that a compaction left.
	Kept *Kept `json:"kept,omitempty"`

	Diff      string `json:"diff,omitempty"`
	AllowedBy string `json:"allowed_by,omitempty"`
	Recovered bool   `json:"recovered,omitempty"`
	// Output is what a command has written so far.
	Output string `json:"output,omitempty"`
	// Changed counts the file changes that a trace has recorded for undo.
	Changed int `json:"changed,omitempty"`
}

// Request refers to all that a generation was sent, without repeating any of it.
type Request struct {
	Options  llm.Options `json:"options"`
	Protocol string      `json:"protocol"`
	PromptID string      `json:"prompt"`
	Thread   string      `json:"thread"`
	// Ranges list the thread's messages that were sent, in the order sent.
	Ranges []Range `json:"ranges"`
}

// Fill is how much of a context window is in use.
type Fill struct {
	Tokens int64 `json:"tokens"`
	Window int   `json:"window"`
	// Scale is the server's last count divided by Muster's estimate of the same request.
	Scale float64 `json:"scale"`
}

// Kept says what a model is sent after a compaction: these ranges, then all that follows from Next on.
type Kept struct {
	Thread string  `json:"thread"`
	Ranges []Range `json:"ranges"`
	Next   int     `json:"next"`
}

// Pick returns the messages that were sent, out of their whole thread.
func (r Request) Pick(thread []Message) (sent []llm.Message) {
	for _, span := range r.Ranges {
		for _, message := range thread {
			if span[0] <= message.Position && message.Position < span[1] {
				sent = append(sent, message.Message)
			}
		}
	}
	return sent
}

// Range is the messages of a thread from the first position up to, not including, the second.
type Range [2]int

// Duration is how long the span took, or has taken so far.
func (s Span) Duration() time.Duration {
	if s.Ended.IsZero() {
		return time.Since(s.Started)
	}
	return s.Ended.Sub(s.Started)
}

// FullModel names the span's model with its provider, unless that is the default one.
func (s Span) FullModel() string {
	if s.Provider == config.DefaultProvider || s.Provider == "" {
		return s.Model
	}
	return s.Provider + "/" + s.Model
}

// NewID returns an identifier that is unique across processes and sorts by time.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// hashOf names a value by its content.
func hashOf(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // the engine's types always encode
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// ending is an error that gives a span another status than failed.
type ending struct {
	status Status
	reason string
}

func (e ending) Error() string { return e.reason }

var errStopped = ending{Cancelled, "stopped by the user"}

func statusOf(err error) Status {
	if end, ok := errors.AsType[ending](err); ok {
		return end.status
	}
	switch {
	case err == nil:
		return Done
	case errors.Is(err, context.Canceled):
		return Cancelled
	}
	return Failed
}

// liveSpan publishes each change to a running span.
type liveSpan struct {
	id   string
	emit func(Event)
	mu   sync.Mutex
	span Span
}

// child starts a span below this one.
func (s *liveSpan) child(span Span) *liveSpan {
	s.mu.Lock()
	span.ParentID, span.TraceID, span.ConversationID = s.id, s.span.TraceID, s.span.ConversationID
	s.mu.Unlock()
	span.ID, span.Status, span.Started = NewID(), Running, time.Now()
	s.emit(span)
	return &liveSpan{id: span.ID, emit: s.emit, span: span}
}

// update does nothing once the span has ended, so that a late timer cannot revive it.
func (s *liveSpan) update(change func(*Span)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.span.Status != Running {
		return
	}
	before := s.span
	if change(&s.span); s.span != before {
		s.emit(s.span)
	}
}

func (s *liveSpan) name() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.span.Name
}

func (s *liveSpan) setPhase(phase Phase) { s.update(func(span *Span) { span.Phase = phase }) }

func (s *liveSpan) end(err error) { s.update(func(span *Span) { span.finish(err) }) }

func (s *Span) finish(err error) {
	s.Status, s.Ended, s.Phase, s.Output = statusOf(err), time.Now(), "", ""
	if err != nil {
		s.Problem = err.Error()
	}
}
