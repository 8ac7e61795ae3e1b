package core

import (
	"context"
	"errors"

	"muster/core/config"
	"muster/core/llm"
)

// Replay asks for a past generation to be sent again, with this model, temperature and system prompt.
type Replay struct {
	Conversation Conversation
	Generation   Span
	Model        string
	Temperature  float64
	System       string
	Settings     config.Settings
}

// Replay sends the request as a trace of its own, whose id it returns. That is paid for like any
// other, runs no tool, and leaves the conversation's history as it is.
func (e *Engine) Replay(r Replay) (traceID string, ended <-chan Result, err error) {
	if r.Generation.Request == nil {
		return "", nil, errors.New("only a generation can be replayed")
	}
	if !(r.Temperature >= 0 && r.Temperature <= config.MaxTemperature) {
		return "", nil, errors.New("the temperature must be from 0 to 1.5")
	}
	original, err := e.options.Store.Request(r.Generation)
	if err != nil {
		return "", nil, err
	}
	t, err := e.begin(r.Conversation, r.Settings, Span{
		Name: "replay", Agent: r.Generation.Agent, Detail: Detail{Title: "Replay with " + r.Model, Replays: r.Generation.ID},
	})
	if err != nil {
		return "", nil, err
	}
	return t.root.id, t.launch(func(ctx context.Context) (string, error) { return t.replay(ctx, r, original) }), nil
}

func (t *turn) replay(ctx context.Context, r Replay, original llm.Request) (string, error) {
	// The messages go back to their positions, so that the new request refers to them and stores none again.
	h := t.newThread(r.Generation.Request.Thread)
	h.view = viewOf(r.Generation.Request.Ranges)
	for i, position := range h.view {
		h.restore(position, original.Messages[i])
	}
	t.inbox.close(h)
	sampling := config.Sampling{Model: r.Model, Temperature: r.Temperature}
	if original.Think != "" {
		sampling.Think = original.Think
	}
	a := t.newAgent(config.Agent{Name: r.Generation.Agent}, placement{}, sampling, t.root, h)
	defer a.seat.Leave()
	if err := a.meetModel(ctx); err != nil {
		return "", causeOr(ctx, err)
	}
	a.prompt, a.options.Format = a.usePrompt(llm.Prompt{System: r.System, Tools: original.Tools}), original.Format
	reply, err := retrying(ctx, func() (llm.Reply, error) {
		return a.attempt(ctx, exchange{under: a.span, options: a.options, prompt: a.prompt, view: h.view})
	})
	return reply.Text, err
}
