// Package export writes what the store holds in forms that other programs read.
package export

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"muster/core"
	"muster/core/llm"
	"muster/store"
)

// Span is a span and all below it, as JSON.
type Span struct {
	ID         string      `json:"id"`
	Kind       core.Kind   `json:"kind"`
	Name       string      `json:"name"`
	Title      string      `json:"title,omitempty"`
	Model      string      `json:"model,omitempty"`
	Status     core.Status `json:"status"`
	Problem    string      `json:"problem,omitempty"`
	Recovered  bool        `json:"recovered,omitempty"`
	StartedAt  time.Time   `json:"started_at"`
	DurationMS int64       `json:"duration_ms"`
	Total      core.Usage  `json:"total"`
	*content
	Children []Span `json:"children"`
}

// content is what a span was given and what it made.
type content struct {
	Input        string        `json:"input,omitempty"`
	Request      *core.Request `json:"request,omitempty"`
	Thinking     string        `json:"thinking,omitempty"`
	Output       string        `json:"output,omitempty"`
	Calls        []llm.Call    `json:"calls,omitempty"`
	Diff         string        `json:"diff,omitempty"`
	AllowedBy    string        `json:"allowed_by,omitempty"`
	WaitedMS     int64         `json:"waited_ms,omitempty"`
	FirstTokenMS int64         `json:"first_token_ms,omitempty"`
}

func contentOf(node *core.Node) *content {
	reply := node.Message(llm.Assistant)
	return &content{
		Input: node.Given(), Request: node.Request, Thinking: reply.Thinking, Output: node.Made(), Calls: reply.Calls,
		Diff: node.Diff, AllowedBy: node.AllowedBy, WaitedMS: node.Waited.Milliseconds(), FirstTokenMS: node.FirstToken.Milliseconds(),
	}
}

// Tree converts a node, with or without its content.
func Tree(node *core.Node, withContent bool) Span {
	span := Span{
		ID: node.ID, Kind: node.Kind, Name: node.Name, Title: node.Title, Model: node.Model, Status: node.Status, Problem: node.Problem,
		Recovered: node.Recovered, StartedAt: node.Started.UTC(), DurationMS: node.Duration().Milliseconds(), Total: node.Total, Children: []Span{},
	}
	if withContent {
		span.content = contentOf(node)
	}
	for _, child := range node.Children {
		span.Children = append(span.Children, Tree(child, withContent))
	}
	return span
}

type message struct {
	Role     llm.Role    `json:"role"`
	Content  string      `json:"content"`
	Thinking string      `json:"thinking,omitempty"`
	Calls    []llm.Call  `json:"tool_calls,omitempty"`
	CallID   string      `json:"tool_call_id,omitempty"`
	Images   []llm.Image `json:"images,omitempty"`
}

func messageOf(m llm.Message) message {
	return message{m.Role, m.Text, m.Thinking, m.Calls, m.CallID, m.Images}
}

// sources are the prompts and threads that a trace's requests refer to.
type sources struct {
	prompts map[string]llm.Prompt
	threads map[string][]core.Message
}

func loadSources(db *store.Store, root *core.Node) (s sources, err error) {
	s = sources{map[string]llm.Prompt{}, map[string][]core.Message{}}
	for node := range root.All() {
		request := node.Request
		if request == nil || err != nil {
			continue
		}
		var promptErr error
		if _, known := s.prompts[request.PromptID]; !known {
			s.prompts[request.PromptID], promptErr = db.Prompt(request.PromptID)
		}
		if s.threads[request.Thread] == nil {
			s.threads[request.Thread], err = db.Thread(node.TraceID, request.Thread)
		}
		err = errors.Join(promptErr, err)
	}
	return s, err
}

// Trace writes the tree under a span with all its content. Each message and prompt is there once,
// and requests refer to them as they do in the store.
func Trace(out io.Writer, db *store.Store, spanID string) error {
	record, err := db.Trace(spanID)
	if err != nil {
		return err
	}
	root := record.Node(spanID)
	referred, err := loadSources(db, root)
	if err != nil {
		return err
	}
	threads := map[string][]message{}
	for name, thread := range referred.threads {
		threads[name] = make([]message, thread[len(thread)-1].Position+1)
		for _, m := range thread {
			threads[name][m.Position] = messageOf(m.Message)
		}
	}
	return JSON(out, struct {
		ConversationID string `json:"conversation_id"`
		Project        string `json:"project"`
		Span
		Prompts map[string]llm.Prompt `json:"prompts"`
		Threads map[string][]message  `json:"threads"`
	}{record.ID, record.Project, Tree(root, true), referred.prompts, threads})
}

// JSON writes a value for people to read too.
func JSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
