package core

import (
	"cmp"
	"context"
	"errors"
	"time"

	"muster/core/config"
	"muster/core/crash"
	"muster/core/llm"
)

const (
	// maxMessageBytes bounds a prompt and a reply. It is twice what a window of a million tokens holds.
	maxMessageBytes = 8 << 20
	// minReplyPieces is allowed to any reply, however low its cap in tokens.
	minReplyPieces = 100_000
)

var errEndless = errors.New("the reply did not end: the server ignores the cap on its length. Check the server, or pick another model")

// provider returns a server as a turn uses it.
func (t *turn) provider(name string) server {
	settings := t.settings.Providers[name]
	shared := t.engine.servers.get(settings)
	shared.Provider = distrusted{shared.Provider, settings}
	return shared
}

// distrusted is a provider that may crash, never answer or never stop.
type distrusted struct {
	llm.Provider
	settings config.Provider
}

func (d distrusted) Describe(ctx context.Context, model string) (llm.Model, error) {
	return promptly(ctx, d.settings, func(ctx context.Context) (llm.Model, error) { return d.Provider.Describe(ctx, model) })
}

// promptly asks a server something that takes it no work.
func promptly[T any](ctx context.Context, server config.Provider, ask func(context.Context) (T, error)) (_ T, err error) {
	defer crash.Survive("the provider", &err)
	patience := cmp.Or(time.Duration(server.IdleSeconds)*time.Second, basePatience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errDeaf)
	defer cancel()
	answer, err := ask(ctx)
	return answer, causeOr(ctx, err)
}

var errDeaf = errors.New("timed out: the model server takes requests and does not answer them. Restart it, then try again")

// Chat counts what arrives before any of it is held back as markup.
func (d distrusted) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (reply llm.Reply, err error) {
	defer crash.Survive("the provider", &err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Some servers send a token in several pieces.
	bytesLeft, piecesLeft := maxMessageBytes, max(minReplyPieces, 8*request.MaxOutput)
	reply, err = d.Provider.Chat(ctx, request, func(delta llm.Delta) {
		if bytesLeft, piecesLeft = bytesLeft-len(delta.Text)-len(delta.Thinking), piecesLeft-1; min(bytesLeft, piecesLeft) < 0 {
			cancel()
		} else {
			onDelta(delta)
		}
	})
	if min(bytesLeft, piecesLeft) < 0 {
		return llm.Reply{Tokens: reply.Tokens, Dialect: reply.Dialect}, errEndless
	}
	return reply, err
}
