package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/textcalls"
)

const (
	maxAttempts   = 3
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = 5 * time.Minute
	restartTime   = 5 * time.Second
	// maxRefits bounds the requests that fail for their size. Each one shrinks the next.
	maxRefits = 5
)

// exchange is one request to make.
type exchange struct {
	// under is the agent's own span for a step, or a compaction's for a summary.
	under   *liveSpan
	options llm.Options
	prompt  Prompt
	view    view
}

// generate gets the model's next reply and adds it to the history, compacting that first if need be.
func (a *agent) generate(ctx context.Context, prompt Prompt) (llm.Reply, error) {
	h := a.thread
	a.inbox.read(h)
	if h.messages[h.view[len(h.view)-1]].Role == llm.Assistant { // some servers refuse to go on from their own words
		a.note("Go on.")
	}
	for refits := 0; ; refits++ {
		model, err := a.server.Describe(ctx, a.modelName)
		if err != nil {
			return llm.Reply{}, causeOr(ctx, err)
		}
		a.setWindow(model)
		var reply llm.Reply
		if err = a.makeRoom(ctx); err == nil {
			reply, err = retrying(ctx, func() (llm.Reply, error) {
				return a.attempt(ctx, exchange{under: a.span, options: a.options, prompt: prompt, view: h.view})
			})
		}
		switch {
		case errors.Is(err, llm.ErrMalformedCall):
			return llm.Reply{Malformed: true}, nil
		case refits == maxRefits:
			return reply, err
		case errors.Is(err, llm.ErrOverflow): // the estimate was too low, by at least this much
			h.scale = max(h.scale*1.25, float64(model.Window)/float64(prompt.Estimate()+h.estimate(h.view)))
		case !errors.Is(err, llm.ErrWindowShrank):
			return reply, err
		}
	}
}

// retrying makes a request again, a bounded number of times, while it fails in a way that may pass.
func retrying[T any](ctx context.Context, request func() (T, error)) (none T, _ error) {
	for attempt := 1; ; attempt++ {
		reply, err := request()
		failure, transient := errors.AsType[llm.TransientError](err)
		switch {
		case !transient:
			return reply, err
		case failure.After > maxRetryAfter:
			return none, fmt.Errorf("%w. It asks to wait %s", err, failure.After.Round(time.Second))
		case attempt == maxAttempts:
			return none, fmt.Errorf("%w (tried %d times). Check the server, then try again", err, attempt)
		}
		select {
		case <-time.After(max(firstBackoff<<(attempt-1), failure.After)):
		case <-ctx.Done():
		}
	}
}

// attempt is one request, and one generation span.
func (a *agent) attempt(ctx context.Context, x exchange) (llm.Reply, error) {
	h := a.thread
	estimate := x.prompt.Estimate() + h.estimate(x.view)
	// Some servers refuse a request whose longest reply would not fit.
	x.options.MaxOutput = min(x.options.MaxOutput, max(x.options.Window*19/20-int(h.scaled(estimate)), x.options.Window/8))
	span, err := a.startGeneration(ctx, x)
	if err != nil {
		return llm.Reply{}, err
	}
	request := llm.Request{Options: x.options, Prompt: x.prompt.Prompt, Messages: h.messagesOf(x.view)}
	ctx, progress := a.watch(ctx, span, request, h.scaled(estimate))
	reply, err := textcalls.Chat(ctx, a.server, request, progress.onDelta)
	err = causeOr(ctx, err)
	stopped := ctx.Err() != nil
	progress.end()

	// A server that has answered in this turn and is gone now is probably being restarted.
	if progress.deltas > 0 || err == nil {
		a.turn.answered.Store(a.provider, true)
	} else if _, answered := a.turn.answered.Load(a.provider); answered && llm.DialFailure(err) != nil {
		err = llm.TransientError{Err: err, After: restartTime}
	}
	if failure, _ := errors.AsType[llm.TransientError](err); failure.After > 0 && failure.After <= maxRetryAfter {
		a.server.pace.pause(failure.After) // it holds for the other agents too
	}
	usage := progress.settle(reply.Tokens, err, stopped)
	if err == nil {
		h.calibrate(sent(reply.Tokens), estimate)
	}
	a.turn.budget.charge(usage)
	if err != nil || len(x.prompt.Tools) == 0 {
		reply.Calls = nil // they will not run, and a call must have a result
	}
	switch {
	case x.under != a.span && err == nil:
		h.addAside(span.id, reply.Message)
	// What the user saw before pressing Stop is part of the conversation. A broken reply stays on its span only.
	case x.under == a.span && (err == nil || stopped && reply.Text != ""):
		h.add(span.id, reply.Message)
	}
	span.update(func(s *Span) {
		if x.under == a.span && a.mode() == config.Subagent && err == nil {
			s.KeptOut = a.grown(sent(usage.Tokens))
		}
		sentAs := *s.Request // readers of earlier events hold the old one
		sentAs.Options.Dialect, s.Request = reply.Dialect, &sentAs
		s.Usage, s.CacheReported, s.Context = usage, reply.CacheReported, a.fill(a.prompt.Prompt, h.view)
		s.finish(err)
	})
	return reply, err
}

func sent(tokens llm.Tokens) int64 { return tokens.Sum() - tokens.Output }

// grown returns how much larger a step's request is than the one before.
func (a *agent) grown(size int64) int64 {
	before := cmp.Or(a.lastSent, size)
	a.lastSent = size
	return max(size-before, 0)
}

// startGeneration waits for a slot, counts the request against the limits, and saves its span.
func (a *agent) startGeneration(ctx context.Context, x exchange) (*liveSpan, error) {
	queued := time.Now()
	var err error
	a.waiting(func() { err = a.awaitTurn(ctx) })
	if a.span.setPhase(""); err != nil {
		return nil, causeOr(ctx, err)
	}
	span := x.under.child(Span{
		Kind: GenerationSpan, Name: a.modelName, Agent: a.role.Name, Provider: a.provider, Model: a.modelName,
		Usage: priced(llm.Tokens{}, a.price),
		Detail: Detail{
			Phase: Thinking, Waited: time.Since(queued), Context: a.fill(a.prompt.Prompt, a.thread.view),
			Request: &Request{
				Options: x.options, Protocol: a.turn.settings.Providers[a.provider].Protocol(),
				PromptID: x.prompt.ID, Thread: a.thread.id, Ranges: x.view.ranges(),
			},
		},
	})
	if err := a.turn.save(); err != nil {
		span.update(func(s *Span) { s.Usage = Usage{}; s.finish(err) }) // it is never sent
		return nil, err
	}
	if x.under == a.span {
		a.lastStep = span.id
	}
	return span, nil
}

func (a *agent) awaitTurn(ctx context.Context) error {
	queued := func() { a.span.setPhase(Queued) }
	for {
		if err := errors.Join(a.seat.Take(ctx, queued), a.server.pace.wait(ctx, queued)); err != nil {
			return err
		}
		if over, err := a.checkBudget(true); over == nil {
			return err
		}
		a.seat.Leave()
		a.span.setPhase(Asking)
		if err := a.askForMore(ctx); err != nil {
			return err
		}
	}
}
