// Package llmtest is a scripted model, the one thing that tests fake.
package llmtest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"muster/core/llm"
)

// ModelName is the model that a script lists. It answers to any name but Missing.
const (
	ModelName = "scripted"
	Missing   = "missing"
)

// Step answers one request.
type Step func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error)

// Script gives each thread its replies, in order. The key is any part of the thread's first message.
type Script map[string][]Step

// Model plays a script, and records what it is sent.
type Model struct {
	// Info is what every model is described as.
	Info     llm.Model
	Preloads atomic.Int32

	mu             sync.Mutex
	script         Script
	requests       map[string][]llm.Request
	order          []string
	inFlight, peak int
}

// New returns a model that has the script's replies left to give.
func New(script Script) *Model {
	return &Model{script: script, requests: map[string][]llm.Request{}, Info: llm.Model{Name: ModelName, Window: 32768, Tools: true, Thinks: true}}
}

// Chat implements llm.Provider.
func (m *Model) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	step := m.next(request)
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.inFlight--
	}()
	if step == nil {
		return llm.Reply{}, fmt.Errorf("the script has no reply left for %q", request.Messages[0].Text)
	}
	reply, err := step(ctx, request, onDelta)
	reply.Role = llm.Assistant
	return reply, err
}

func (m *Model) next(request llm.Request) Step {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight++
	m.peak = max(m.peak, m.inFlight)
	request.Messages = slices.Clone(request.Messages)
	for key, steps := range m.script {
		if strings.Contains(request.Messages[0].Text, key) {
			m.requests[key], m.order = append(m.requests[key], request), append(m.order, key)
			if played := len(m.requests[key]); played <= len(steps) {
				return steps[played-1]
			}
		}
	}
	return nil
}

// Describe implements llm.Provider.
func (m *Model) Describe(_ context.Context, name string) (llm.Model, error) {
	if name == Missing {
		return llm.Model{}, fmt.Errorf("model '%s' not found", name)
	}
	return m.Info, nil
}

// Preload implements llm.Provider.
func (m *Model) Preload(context.Context, string) error {
	m.Preloads.Add(1)
	return nil
}

// Models implements llm.Provider.
func (m *Model) Models(context.Context) ([]llm.Model, error) { return []llm.Model{m.Info}, nil }

// Close implements llm.Provider.
func (m *Model) Close() {}

// Requests returns what one thread has sent.
func (m *Model) Requests(key string) []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests[key])
}

// Results returns the tool results in a thread's latest request.
func (m *Model) Results(key string) (results []string) {
	requests := m.Requests(key)
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == llm.ToolResult {
			results = append(results, message.Text)
		}
	}
	return results
}

// Order returns the key of each request, as they arrived, and the most that were in flight at once.
func (m *Model) Order() (keys []string, peak int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.order), m.peak
}

// Tokens is what each scripted reply reports.
var Tokens = llm.Tokens{Input: 70, Cached: 30, Output: 10}

// Reply streams a message: its thinking, its text word by word, then its calls.
func Reply(message llm.Message) Step {
	return func(_ context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		if message.Thinking != "" {
			onDelta(llm.Delta{Thinking: message.Thinking})
		}
		for word := range strings.SplitAfterSeq(message.Text, " ") {
			if word != "" {
				onDelta(llm.Delta{Text: word})
			}
		}
		if len(message.Calls) > 0 {
			onDelta(llm.Delta{Calling: true})
		}
		reply := llm.Reply{Message: message, Tokens: Tokens, CacheReported: true}
		reply.Calls = slices.Clone(message.Calls) // a step may serve several agents, and a reply is its receiver's
		return reply, nil
	}
}

// Say answers in text.
func Say(text string) Step { return Reply(llm.Message{Text: text}) }

// Use answers with tool calls.
func Use(calls ...llm.Call) Step { return Reply(llm.Message{Calls: calls}) }

// Fail answers with an error.
func Fail(err error) Step {
	return func(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) { return llm.Reply{}, err }
}

// After holds a step back until the channel is closed.
func After(release <-chan struct{}, step Step) Step {
	return func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		select {
		case <-release:
			return step(ctx, request, onDelta)
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
}

// Hang writes some text and then nothing more, until it is cancelled.
func Hang(text string) Step {
	return func(ctx context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		onDelta(llm.Delta{Text: text})
		<-ctx.Done()
		return llm.Reply{Message: llm.Message{Text: text}}, ctx.Err()
	}
}

// Call builds a tool call from alternating names and values.
func Call(tool string, args ...any) llm.Call {
	object := map[string]any{}
	for i := 0; i < len(args); i += 2 {
		object[args[i].(string)] = args[i+1]
	}
	encoded, err := json.Marshal(object)
	if err != nil {
		panic(err)
	}
	return llm.Call{ID: "call_" + tool, Name: tool, Args: encoded}
}

// Task builds a call that starts a subagent.
func Task(agent, prompt string) llm.Call {
	return Call("task", "subagent_type", agent, "prompt", prompt)
}
