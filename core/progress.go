package core

import (
	"cmp"
	"context"
	"errors"
	"time"

	"muster/core/config"
	"muster/core/llm"
)

const (
	// A tool call arrives whole, so a stream that falls silent this long is taken to be writing one.
	silenceBeforeCall = 1500 * time.Millisecond

	// estimateInterval is how often a stream updates its tokens, for the views and against a crash.
	estimateInterval = time.Second

	basePatience = 2 * time.Minute
	loadingTime  = 3 * time.Minute
	// slowToken is what a token is allowed to take until the model has shown its own pace.
	slowToken = 50 * time.Millisecond
)

var errSilent = errors.New("timed out: the model went silent. Try again; if it is only slow, set the provider's idle_timeout_seconds")

// progress follows one reply: it turns deltas into events, keeps the span's phase and timings,
// and ends a request that has hung.
type progress struct {
	span           *liveSpan
	conversationID string
	// silentTokens is the longest tool call, which the model may write without a sign of life.
	silentTokens  int
	fixedPatience time.Duration

	started, firstDelta time.Time
	deltas              int
	// tokens is an estimate so far, which was last published at estimatedAt.
	tokens      llm.Tokens
	price       *config.Price
	estimatedAt time.Time
	// thinkingSince is set from the first thought until something else comes.
	thinkingSince time.Time
	silence, hang *time.Timer
	cancel        context.CancelCauseFunc
}

// watch returns a context that ends if the model stays silent for too long. The clock starts
// here, after the queue.
func (a *agent) watch(ctx context.Context, span *liveSpan, request llm.Request, promptTokens int64) (context.Context, *progress) {
	p := &progress{
		span: span, conversationID: a.turn.conversation.ID, started: time.Now(),
		tokens: llm.Tokens{Input: promptTokens}, price: a.price, estimatedAt: time.Now(),
		fixedPatience: time.Duration(a.turn.settings.Providers[a.provider].IdleSeconds) * time.Second,
	}
	if len(request.Tools) > 0 && !request.ToolsAsText {
		p.silentTokens = request.MaxOutput
	}
	ctx, p.cancel = context.WithCancelCause(ctx)
	p.hang = time.AfterFunc(p.patience(loadingTime+time.Duration(promptTokens)*slowToken), func() { p.cancel(errSilent) })
	return ctx, p
}

// patience is the silence that could still be work.
func (p *progress) patience(toStart time.Duration) time.Duration {
	const enoughToJudge, margin = 10, 2
	perToken := slowToken
	if p.deltas >= enoughToJudge {
		perToken = margin * time.Since(p.firstDelta) / time.Duration(p.deltas)
	}
	return cmp.Or(p.fixedPatience, basePatience+toStart+time.Duration(p.silentTokens)*perToken)
}

func (p *progress) onDelta(delta llm.Delta) {
	if p.deltas++; p.deltas == 1 {
		p.firstDelta = time.Now()
		p.silence = time.AfterFunc(silenceBeforeCall, func() { p.span.setPhase(Preparing) })
	}
	p.silence.Reset(silenceBeforeCall)
	p.hang.Reset(p.patience(0))

	if delta.Thinking != "" && p.thinkingSince.IsZero() {
		p.thinkingSince = time.Now()
	}
	if delta.Text != "" || delta.Calling {
		p.endThought()
	}
	p.tokens.Output += max(llm.EstimateTokens(delta.Text+delta.Thinking), 1)
	p.span.update(func(s *Span) {
		if time.Since(p.estimatedAt) >= estimateInterval {
			s.Usage, p.estimatedAt = p.estimate(), time.Now()
		}
		s.FirstToken = p.firstDelta.Sub(p.started)
		switch {
		case delta.Calling:
			s.Phase = Preparing
		case delta.Text != "":
			s.Phase = Writing
		case delta.Thinking != "":
			s.Phase = Thinking
		}
	})
	if delta.Text != "" || delta.Thinking != "" {
		p.span.emit(Streamed{ConversationID: p.conversationID, SpanID: p.span.id, Text: delta.Text, Thinking: delta.Thinking})
	}
}

// estimate stands in for the server's counts, which come only with the end of the reply.
func (p *progress) estimate() Usage {
	usage := priced(p.tokens, p.price)
	usage.Estimated = 1
	return usage
}

// settle returns what a request that has ended is charged.
func (p *progress) settle(reported llm.Tokens, err error, stopped bool) Usage {
	counted, worked := err == nil && reported.Sum() > 0, err == nil || stopped || p.deltas > 0
	if counted || !worked {
		return priced(reported, p.price)
	}
	// The server has done work that it will never report. What it has reported stands.
	if reported.Sum() > 0 {
		reported.Output = max(reported.Output, p.tokens.Output)
		p.tokens = reported
	}
	return p.estimate()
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
	p.hang.Stop()
	p.cancel(nil)
	p.endThought()
}
