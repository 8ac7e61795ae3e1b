// Package openai speaks the chat completions protocol, of OpenAI and of the servers that copy it.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"muster/core/llm"
	"muster/core/llm/hosted"
)

// Provider is one server.
type Provider struct{ *hosted.Server }

// New returns a provider without contacting the server.
func New(config hosted.Config) *Provider {
	return &Provider{hosted.New(config, func(header http.Header, key string) {
		if key != "" {
			header.Set("Authorization", "Bearer "+key)
		}
	})}
}

func (p *Provider) list(ctx context.Context) (models []llm.Model, _ error) {
	var page struct{ Data []listedModel }
	err := p.Get(ctx, p.URL.JoinPath("models"), &page)
	for _, m := range page.Data {
		models = append(models, llm.Model{Name: m.ID, Window: cmp.Or(m.VLLM, m.OpenRouter, m.Meta.LlamaCpp), Sees: slices.Contains(m.Architecture.Inputs, "image")})
	}
	return models, err
}

// Models implements llm.Provider.
func (p *Provider) Models(ctx context.Context) ([]llm.Model, error) {
	models, err := p.list(ctx)
	if err != nil {
		return nil, p.Explain(ctx, err, "")
	}
	for i, model := range models {
		models[i] = p.Complete(model)
	}
	return models, nil
}

// Describe implements llm.Provider. A model that is not listed may be served all the same.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	described, err := p.Inquire(ctx, name, func(ctx context.Context) (found hosted.Description, _ error) {
		models, err := p.list(ctx)
		if index := slices.IndexFunc(models, func(m llm.Model) bool { return m.Name == name }); index >= 0 {
			found.Model = models[index]
		}
		return found, err
	})
	return described.Model, err
}

// Chat implements llm.Provider.
func (p *Provider) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	request.Dialect = ""
	return p.Negotiate(ctx, request, optional(request), Body, func(body []byte) (llm.Reply, error) {
		r := reader{onDelta: onDelta, receipt: receipt{Signatures: map[int]json.RawMessage{}}}
		err := hosted.Stream(ctx, p.Server, p.URL.JoinPath("chat/completions"), body, r.take)
		reply := r.reply
		reply.Role, reply.Text, reply.Thinking = llm.Assistant, r.text.String(), r.thinking.String()
		if kept, _ := json.Marshal(r.receipt); len(kept) > len("{}") { // it came as JSON
			reply.Receipt = &llm.Receipt{Model: request.Model, Data: kept}
		}
		// Usage comes last, so it too shows that the reply is whole.
		switch reply.CutOff = r.finish == "length"; {
		case r.finish == "content_filter":
			return reply, hosted.ErrRefused
		case r.finish == "error", r.finish == "" && (err != nil || !r.usageWasLast):
			return reply, cmp.Or(err, llm.ErrUnfinished)
		}
		return hosted.Finish(reply), nil
	})
}

type reader struct {
	receipt        receipt
	onDelta        func(llm.Delta)
	reply          llm.Reply
	text, thinking strings.Builder
	// indexes holds the server's number for each of the reply's calls.
	indexes      []int64
	finish       string
	usageWasLast bool
}

func (r *reader) take(c chunk) error {
	r.usageWasLast = len(c.Choices) == 0 && c.Usage.Prompt > 0
	if usage := c.Usage; usage.Prompt > 0 {
		cached := *cmp.Or(usage.Details.Cached, new(int64))
		r.reply.CacheReported = usage.Details.Cached != nil
		r.reply.Tokens = llm.Tokens{
			Input: max(usage.Prompt-cached-usage.Details.CacheWrite, 0), Cached: cached, CacheWrite: usage.Details.CacheWrite,
			// Some servers count thinking in the total only.
			Output: max(usage.Completion, usage.Total-usage.Prompt),
		}
	}
	for _, choice := range c.Choices {
		piece := choice.Delta
		delta := llm.Delta{Text: piece.Content + piece.Refusal, Thinking: r.receipt.keep(piece.thoughts), Calling: len(piece.Calls) > 0}
		for _, fragment := range piece.Calls {
			r.takeFragment(fragment)
		}
		r.text.WriteString(delta.Text)
		r.thinking.WriteString(delta.Thinking)
		if delta != (llm.Delta{}) {
			r.onDelta(delta)
		}
		r.finish = cmp.Or(choice.Finish, r.finish)
	}
	return nil
}

func (r *reader) takeFragment(fragment fragment) {
	place := len(r.indexes) - 1
	for place >= 0 && r.indexes[place] != fragment.Index {
		place--
	}
	// Some servers number every call 0, and only a new id shows where the next begins.
	if place < 0 || fragment.ID != "" && fragment.Function.Name != "" && fragment.ID != r.reply.Calls[place].ID {
		place = len(r.indexes)
		r.indexes, r.reply.Calls = append(r.indexes, fragment.Index), append(r.reply.Calls, llm.Call{ID: fragment.ID})
	}
	if strings.HasPrefix(string(fragment.Signature), "{") {
		r.receipt.Signatures[place] = fragment.Signature
	}
	call := &r.reply.Calls[place]
	call.Name, call.Args = cmp.Or(call.Name, fragment.Function.Name), append(call.Args, fragment.Function.Arguments...)
}
