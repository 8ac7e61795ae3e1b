// Package openai speaks the chat completions protocol, of OpenAI and of the servers that copy it.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"muster/core/llm"
	"muster/core/llm/hosted"
)

// Provider is one server.
type Provider struct {
	*hosted.Server
	described sync.Map // model name to llm.Model
}

// New returns a provider without contacting the server.
func New(config hosted.Config) *Provider { return &Provider{Server: hosted.New(config)} }

// options go to a service and not a client, which would add OPENAI_API_KEY whatever the server.
func (p *Provider) options() []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(p.URL.String()), option.WithHTTPClient(p.Client), option.WithMaxRetries(0)}
	if key := p.APIKey(); key != "" {
		options = append(options, option.WithHeader("Authorization", "Bearer "+key))
	}
	return options
}

func asFailure(err error) error {
	refused, ok := errors.AsType[*openai.Error](err)
	if !ok {
		return err
	}
	body, _ := io.ReadAll(refused.Response.Body) // the SDK has buffered it
	return hosted.Failure{Status: refused.StatusCode, Header: refused.Response.Header, Body: string(body)}
}

// Models implements llm.Provider.
func (p *Provider) Models(ctx context.Context) ([]llm.Model, error) {
	models, err := p.list(ctx)
	if err != nil {
		return nil, p.Explain(ctx, err, "")
	}
	return models, nil
}

func (p *Provider) list(ctx context.Context) (models []llm.Model, err error) {
	service := openai.NewModelService(p.options()...)
	page, err := service.List(ctx)
	if err != nil {
		return nil, asFailure(err)
	}
	for _, model := range page.Data {
		var extra struct {
			VLLM         int `json:"max_model_len"`
			OpenRouter   int `json:"context_length"`
			Architecture struct {
				Inputs []string `json:"input_modalities"`
			}
			Meta struct {
				LlamaCpp int `json:"n_ctx"`
			}
		}
		_ = json.Unmarshal([]byte(model.RawJSON()), &extra) // the protocol itself has none of these
		models = append(models, p.Complete(llm.Model{
			Name: model.ID, Window: cmp.Or(extra.VLLM, extra.OpenRouter, extra.Meta.LlamaCpp), Sees: slices.Contains(extra.Architecture.Inputs, "image"),
		}))
	}
	return models, nil
}

// Describe implements llm.Provider. A model that is not listed may be served all the same.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	if known, ok := p.described.Load(name); ok {
		return known.(llm.Model), nil
	}
	var models []llm.Model
	if err := p.Inquire(ctx, func(ctx context.Context) (err error) { models, err = p.list(ctx); return err }); err != nil {
		return llm.Model{}, err
	}
	model := p.Complete(llm.Model{Name: name})
	if index := slices.IndexFunc(models, func(m llm.Model) bool { return m.Name == name }); index >= 0 {
		model = models[index]
	}
	p.described.Store(name, model)
	return model, nil
}

// Chat implements llm.Provider.
func (p *Provider) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	return p.Negotiate(ctx, request.Model, optional(request), func() (llm.Reply, error) {
		service := openai.NewChatCompletionService(p.options()...)
		stream := service.NewStreaming(ctx, p.encode(request))
		defer stream.Close() //nolint:errcheck // it has been read, or has failed
		r := reader{onDelta: onDelta, receipt: receipt{Signatures: map[int]json.RawMessage{}}}
		for stream.Next() {
			r.take(stream.Current())
		}
		reply := r.reply
		reply.Role, reply.Text, reply.Thinking = llm.Assistant, r.text.String(), r.thinking.String()
		if kept, _ := json.Marshal(r.receipt); len(kept) > len("{}") { // it came as JSON
			reply.Receipt = &llm.Receipt{Model: request.Model, Data: kept}
		}
		// Usage comes last, so it too shows that the reply is whole.
		switch reply.CutOff = r.finish == "length"; {
		case r.finish == "content_filter":
			return reply, hosted.ErrRefused
		case r.finish == "error", r.finish == "" && (stream.Err() != nil || !r.usageWasLast):
			return reply, asFailure(cmp.Or(stream.Err(), llm.ErrUnfinished))
		}
		return hosted.Finish(reply), nil
	})
}

// thinkingFields are where servers put a model's thinking. The protocol has no place for it.
var thinkingFields = []string{"reasoning_content", "reasoning"}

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

func (r *reader) take(chunk openai.ChatCompletionChunk) {
	r.usageWasLast = len(chunk.Choices) == 0 && chunk.Usage.PromptTokens > 0
	if usage, details := chunk.Usage, chunk.Usage.PromptTokensDetails; usage.PromptTokens > 0 {
		r.reply.CacheReported = details.JSON.CachedTokens.Valid()
		r.reply.Tokens = llm.Tokens{
			Input:  max(usage.PromptTokens-details.CachedTokens-details.CacheWriteTokens, 0),
			Cached: details.CachedTokens, CacheWrite: details.CacheWriteTokens,
			// Some servers count thinking in the total only.
			Output: max(usage.CompletionTokens, usage.TotalTokens-usage.PromptTokens),
		}
	}
	for _, choice := range chunk.Choices {
		delta := llm.Delta{Text: choice.Delta.Content + choice.Delta.Refusal, Calling: len(choice.Delta.ToolCalls) > 0}
		for _, field := range thinkingFields {
			if json.Unmarshal([]byte(choice.Delta.JSON.ExtraFields[field].Raw()), &delta.Thinking) == nil && delta.Thinking != "" {
				r.receipt.Field = field
				break
			}
		}
		r.receipt.addDetails(choice.Delta.JSON.ExtraFields["reasoning_details"].Raw())
		for _, fragment := range choice.Delta.ToolCalls {
			r.takeFragment(fragment)
		}
		r.text.WriteString(delta.Text)
		r.thinking.WriteString(delta.Thinking)
		if delta != (llm.Delta{}) {
			r.onDelta(delta)
		}
		r.finish = cmp.Or(choice.FinishReason, r.finish)
	}
}

func (r *reader) takeFragment(fragment openai.ChatCompletionChunkChoiceDeltaToolCall) {
	place := len(r.indexes) - 1
	for place >= 0 && r.indexes[place] != fragment.Index {
		place--
	}
	// Some servers number every call 0, and only a new id shows where the next begins.
	if place < 0 || fragment.ID != "" && fragment.Function.Name != "" && fragment.ID != r.reply.Calls[place].ID {
		place = len(r.indexes)
		r.indexes, r.reply.Calls = append(r.indexes, fragment.Index), append(r.reply.Calls, llm.Call{ID: fragment.ID})
	}
	if signature := fragment.JSON.ExtraFields["extra_content"].Raw(); strings.HasPrefix(signature, "{") {
		r.receipt.Signatures[place] = json.RawMessage(signature)
	}
	call := &r.reply.Calls[place]
	call.Name, call.Args = cmp.Or(call.Name, fragment.Function.Name), append(call.Args, fragment.Function.Arguments...)
}
