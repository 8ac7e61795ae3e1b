// Package anthropic speaks Anthropic's messages protocol.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"muster/core/llm"
	"muster/core/llm/hosted"
)

// Provider is one server.
type Provider struct {
	*hosted.Server
	described sync.Map // model name to anthropic.ModelInfo
}

// New returns a provider without contacting the server.
func New(config hosted.Config) *Provider { return &Provider{Server: hosted.New(config)} }

// options go to a service and not a client, which would add ANTHROPIC_API_KEY whatever the server.
func (p *Provider) options() []option.RequestOption {
	address := strings.TrimSuffix(strings.TrimSuffix(p.URL.String(), "/"), "/v1") // the SDK adds it
	options := []option.RequestOption{option.WithBaseURL(address), option.WithHTTPClient(p.Client), option.WithMaxRetries(0)}
	if key := p.APIKey(); key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return options
}

func asFailure(err error) error {
	if refused, ok := errors.AsType[*anthropic.Error](err); ok && refused.Response != nil {
		return hosted.Failure{Status: refused.StatusCode, Header: refused.Response.Header, Body: refused.RawJSON()}
	}
	return err
}

func (p *Provider) model(info anthropic.ModelInfo) llm.Model {
	return p.Complete(llm.Model{Name: info.ID, Window: int(info.MaxInputTokens), MaxOutput: int(info.MaxTokens), Sees: info.Capabilities.ImageInput.Supported})
}

// Models implements llm.Provider.
func (p *Provider) Models(ctx context.Context) (models []llm.Model, err error) {
	service := anthropic.NewModelService(p.options()...)
	page, err := service.List(ctx, anthropic.ModelListParams{Limit: anthropic.Int(1000)})
	if err != nil {
		return nil, p.Explain(ctx, asFailure(err), "")
	}
	for _, info := range page.Data {
		models = append(models, p.model(info))
	}
	return models, nil
}

// Describe implements llm.Provider. A server that describes no models may serve them all the same.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	info, err := p.info(ctx, name)
	return p.model(info), err
}

func (p *Provider) info(ctx context.Context, name string) (info anthropic.ModelInfo, _ error) {
	if known, ok := p.described.Load(name); ok {
		return known.(anthropic.ModelInfo), nil
	}
	service := anthropic.NewModelService(p.options()...)
	err := p.Inquire(ctx, func(ctx context.Context) error {
		found, err := service.Get(ctx, name, anthropic.ModelGetParams{})
		if err == nil {
			info = *found
		}
		return err
	})
	if err != nil {
		return info, err
	}
	info.ID = name // and not what an alias stands for
	p.described.Store(name, info)
	return info, nil
}

// Chat implements llm.Provider.
func (p *Provider) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	info, err := p.info(ctx, request.Model)
	if err != nil {
		return llm.Reply{}, err
	}
	return p.Negotiate(ctx, request.Model, optional(request), func() (llm.Reply, error) {
		service := anthropic.NewMessageService(p.options()...)
		stream := service.NewStreaming(ctx, p.encode(request, info.Capabilities))
		defer stream.Close() //nolint:errcheck // it has been read, or has failed
		var message anthropic.Message
		for stream.Next() {
			event := stream.Current()
			if err := message.Accumulate(event); err != nil {
				return decode(message, request.Model), err
			}
			if event.Type == "content_block_delta" {
				onDelta(llm.Delta{Text: event.Delta.Text, Thinking: event.Delta.Thinking, Calling: event.Delta.Type == "input_json_delta"})
			}
		}
		if message.StopReason == "" {
			return decode(message, request.Model), asFailure(cmp.Or(stream.Err(), llm.ErrUnfinished))
		}
		if message.StopReason == anthropic.StopReasonRefusal {
			return decode(message, request.Model), hosted.ErrRefused
		}
		return hosted.Finish(decode(message, request.Model)), nil
	})
}

// signedThought is a thinking block, which must go back unchanged beside the calls that followed it.
type signedThought struct{ Thinking, Signature, Redacted string }

func decode(message anthropic.Message, model string) llm.Reply {
	usage := message.Usage
	reply := llm.Reply{
		Message:       llm.Message{Role: llm.Assistant},
		Tokens:        llm.Tokens{Input: usage.InputTokens, Cached: usage.CacheReadInputTokens, CacheWrite: usage.CacheCreationInputTokens, Output: usage.OutputTokens},
		CacheReported: usage.JSON.CacheReadInputTokens.Valid(),
	}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		reply.CutOff = true
	default:
	}
	var thoughts []signedThought
	for _, block := range message.Content {
		reply.Text, reply.Thinking = reply.Text+block.Text, reply.Thinking+block.Thinking
		if block.Type == "tool_use" {
			reply.Calls = append(reply.Calls, llm.Call{ID: block.ID, Name: block.Name, Args: block.Input})
		} else if block.Signature+block.Data != "" {
			thoughts = append(thoughts, signedThought{block.Thinking, block.Signature, block.Data})
		}
	}
	if thoughts != nil {
		encoded, _ := json.Marshal(thoughts) // strings always encode
		reply.Receipt = &llm.Receipt{Model: model, Data: encoded}
	}
	return reply
}
