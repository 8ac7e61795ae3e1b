package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"muster/core/llm"
)

const (
	maxAttempts  = 3
	firstBackoff = 500 * time.Millisecond
	// A tool call arrives whole, so a stream that falls silent this long is taken to be writing one.
	silenceBeforeCall = 1500 * time.Millisecond
)

// generate gets the model's next reply and adds it to the history.
func (a *agent) generate(ctx context.Context, prompt Prompt) (llm.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := a.attempt(ctx, prompt)
		if _, transient := errors.AsType[llm.TransientError](err); !transient {
			return reply, err
		}
		if attempt == maxAttempts {
			return llm.Reply{}, fmt.Errorf("%w (tried %d times). Check the server's log, then try again", err, attempt)
		}
		select {
		case <-time.After(firstBackoff << (attempt - 1)):
		case <-ctx.Done():
		}
	}
}

// attempt is one request, and one generation span.
func (a *agent) attempt(ctx context.Context, prompt Prompt) (llm.Reply, error) {
	queued := time.Now()
	err := a.seat.Take(ctx, func() { a.span.setPhase(Queued) })
	a.span.setPhase("")
	if err == nil {
		err = a.turn.budget.start()
	}
	if err != nil {
		return llm.Reply{}, causeOr(ctx, err)
	}

	request := llm.Request{Options: a.options, Prompt: prompt.Prompt, Messages: a.thread.messages}
	span := a.span.child(Span{
		Kind: GenerationSpan, Name: a.modelName, Agent: a.role.Name, Provider: a.provider, Model: a.modelName,
		Usage: priced(llm.Tokens{}, a.price),
		Detail: Detail{
			Phase: Thinking, Waited: time.Since(queued),
			Request: &Request{Options: a.options, PromptID: prompt.ID, Thread: a.thread.id, Ranges: []Range{{0, len(request.Messages)}}},
		},
	})
	a.lastStep = span.id
	progress := progress{agent: a, span: span, started: time.Now()}
	reply, err := a.server.Chat(ctx, request, progress.onDelta)
	progress.end()
	err = causeOr(ctx, err)

	usage := priced(reply.Tokens, a.price)
	// The server has done work that it will never report.
	if err != nil && (progress.silence != nil || ctx.Err() != nil) {
		usage = priced(llm.Estimate(request, reply.Message), a.price)
		usage.Estimated = 1
	}
	a.turn.budget.charge(usage)
	if err != nil || len(prompt.Tools) == 0 {
		reply.Calls = nil // they will not run, and a call must have a result
	}
	// What the user saw before pressing Stop is part of the conversation. A broken reply stays on its span only.
	if err == nil || ctx.Err() != nil && reply.Text != "" {
		a.thread.add(span.id, reply.Message)
	}
	span.update(func(s *Span) {
		s.Usage, s.CacheReported = usage, reply.CacheReported
		s.finish(err)
	})
	return reply, err
}

// progress turns a reply's deltas into events, and keeps its span's phase and timings.
type progress struct {
	agent   *agent
	span    *liveSpan
	started time.Time
	// silence is nil until the first delta.
	silence *time.Timer
	// thinkingSince is set from the first thought until something else comes.
	thinkingSince time.Time
}

func (p *progress) onDelta(delta llm.Delta) {
	phase := Writing
	switch {
	case delta.Calling:
		phase = Preparing
	case delta.Text == "":
		phase = Thinking
	}
	first := p.silence == nil
	if first {
		p.silence = time.AfterFunc(silenceBeforeCall, func() { p.span.setPhase(Preparing) })
	} else {
		p.silence.Reset(silenceBeforeCall)
	}
	if delta.Thinking != "" && p.thinkingSince.IsZero() {
		p.thinkingSince = time.Now()
	}
	if phase != Thinking {
		p.endThought()
	}
	p.span.update(func(s *Span) {
		if s.Phase = phase; first {
			s.FirstToken = time.Since(p.started)
		}
	})
	if delta.Text != "" || delta.Thinking != "" {
		p.span.emit(Streamed{ConversationID: p.agent.turn.conversation.ID, SpanID: p.span.id, Text: delta.Text, Thinking: delta.Thinking})
	}
}

func (p *progress) endThought() {
	if !p.thinkingSince.IsZero() {
		p.span.update(func(s *Span) { s.Thought += time.Since(p.thinkingSince) })
		p.thinkingSince = time.Time{}
	}
}

func (p *progress) end() {
	if p.silence != nil {
		p.silence.Stop()
	}
	p.endThought()
}
