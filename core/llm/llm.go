// Package llm is what the engine knows of a model, whatever protocol serves it.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// Role says who wrote a message.
type Role string

// The roles of a history. The system prompt is not part of one: see [Prompt].
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Message is one entry of a model's history.
type Message struct {
	Role     Role
	Text     string
	Thinking string
	Calls    []Call
	// CallID and ToolName tie a tool result to its call.
	CallID   string
	ToolName string
	Extras
}

// Extras are what few messages have.
type Extras struct {
	Images  []Image  `json:"images,omitempty"`
	Receipt *Receipt `json:"receipt,omitempty"`
}

// Image is a picture in a message.
type Image struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// Receipt is what an adapter needs in order to hand a reply's thinking back to the same model.
type Receipt struct {
	Model string          `json:"model"`
	Data  json.RawMessage `json:"data"`
}

// For decodes the receipt if there is one for this model.
func (r *Receipt) For(model string, into any) bool {
	return r != nil && r.Model == model && json.Unmarshal(r.Data, into) == nil
}

// Call is a model's request to run a tool.
type Call struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
	// Recovered is set for a call that the model wrote as text.
	Recovered bool `json:"recovered,omitempty"`
}

var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// PlainJSON is for JSON that a model reads as text. It is the same before and after being stored,
// which drops spaces and adds escapes.
func PlainJSON(value json.RawMessage) string {
	stored, err := json.Marshal(value)
	if err != nil {
		return string(value)
	}
	return unescapeHTML.Replace(string(stored))
}

// Tool describes a tool to a model. Schema is a JSON Schema object.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Prompt is the part of a request that comes before the history.
type Prompt struct {
	System string `json:"system"`
	Tools  []Tool `json:"tools,omitempty"`
}

// Options choose the model and how it samples.
type Options struct {
	Model       string  `json:"model"`
	Temperature float64 `json:"temperature"`
	// Think is "true", "false", a level, or empty for the model's own default.
	Think     string `json:"think,omitempty"`
	Window    int    `json:"window"`
	MaxOutput int    `json:"max_output"`
	// Blind is set for a model that is sent no images.
	Blind bool `json:"blind,omitempty"`
	// Format is a JSON Schema that the reply must follow. It rules out tool calls.
	Format string `json:"format,omitempty"`
	// ToolsAsText is set for a model that must be told of its tools in the prompt.
	ToolsAsText bool `json:"tools_as_text,omitempty"`
	// Dialect is the reply's, kept so that the body of a past request can be made again. Chat ignores it.
	Dialect string `json:"dialect,omitempty"`
}

// Request is everything a model is sent.
type Request struct {
	Options
	Prompt
	Messages []Message
}

// Tokens are counted in buckets that do not overlap.
type Tokens struct {
	Input      int64 `json:"input_tokens"`
	Cached     int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Output     int64 `json:"output_tokens"`
}

// Sum adds up the buckets.
func (t Tokens) Sum() int64 { return t.Input + t.Cached + t.CacheWrite + t.Output }

// Reply is a model's answer to one request.
type Reply struct {
	Message
	Tokens Tokens
	// CacheReported tells "nothing was cached" from "the server does not say".
	CacheReported bool
	// CutOff is set when the output cap or the window ended the reply.
	CutOff bool
	// Malformed is set when the model tried to call a tool and no call came of it.
	Malformed bool
	// Dialect is what shaped the body that was sent, beyond the request. It is set with an error too.
	Dialect string `json:"dialect,omitempty"`
}

// Delta is a piece of a reply that is still being written.
type Delta struct {
	Text     string
	Thinking string
	Calling  bool
}

// Model is what a provider knows of one of its models.
type Model struct {
	Name string
	// Window is the context length, in tokens, that every request to it uses.
	Window int
	// MaxOutput, if set, bounds a reply.
	MaxOutput int
	Bytes     int64
	Sees      bool
	Tools     bool
	Thinks    bool
	// Remote is set when the provider forwards requests to another machine.
	Remote bool
}

// BareName is a model's name without the tag that Ollama adds to one that has none.
func BareName(name string) string { return strings.TrimSuffix(name, ":latest") }

// Provider serves models. It is safe for concurrent use.
type Provider interface {
	// Chat blocks until the reply is whole. With an error it returns what had arrived.
	Chat(ctx context.Context, request Request, onDelta func(Delta)) (Reply, error)
	// Describe is cheap after the first call. The window that it reports can shrink.
	Describe(ctx context.Context, model string) (Model, error)
	// Preload gets a model ready for a request that is about to come.
	Preload(ctx context.Context, model string) error
	Models(ctx context.Context) ([]Model, error)
	Close()
}

// Failures that call for a changed request, and not for the same one again.
var (
	ErrOverflow      = errors.New("the request does not fit the model's context window")
	ErrWindowShrank  = errors.New("the model would not load with this context window, so it gets a smaller one")
	ErrMalformedCall = errors.New("the server could not parse the model's tool call")
)

// QuarterTokens guesses a character's size: four ASCII ones make a token, and any other is one.
func QuarterTokens(r rune) int64 {
	if r < utf8.RuneSelf {
		return 1
	}
	return 4
}

// EstimateTokens guesses the size of a text. Servers offer no way to count before sending.
func EstimateTokens(text string) int64 {
	var quarters int64
	for _, r := range text {
		quarters += QuarterTokens(r)
	}
	return (quarters + 3) / 4
}

// Estimate guesses the size of the system prompt and the tools.
func (p Prompt) Estimate() int64 {
	const wrapping = 16 // the JSON around a tool
	count := EstimateTokens(p.System)
	for _, tool := range p.Tools {
		count += wrapping + EstimateTokens(tool.Description+string(tool.Schema))
	}
	return count
}

// Estimate guesses a message's size in a request.
func (m Message) Estimate() int64 {
	const wrapping = 4 // the template's marks around a message or a call
	const image = 1500
	count := wrapping + EstimateTokens(m.Text) + EstimateTokens(m.Thinking) + image*int64(len(m.Images))
	for _, call := range m.Calls {
		count += wrapping + EstimateTokens(call.Name+string(call.Args))
	}
	return count
}
