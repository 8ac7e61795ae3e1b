// Package anthropic speaks Anthropic's messages protocol.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"muster/core/llm"
	"muster/core/llm/hosted"
)

// Provider is one server.
type Provider struct{ *hosted.Server }

// New returns a provider without contacting the server.
func New(config hosted.Config) *Provider {
	if !strings.HasSuffix(strings.TrimSuffix(config.URL.Path, "/"), "/v1") {
		config.URL = config.URL.JoinPath("v1")
	}
	return &Provider{hosted.New(config, func(header http.Header, key string) {
		header.Set("Anthropic-Version", "2023-06-01")
		if key != "" {
			header.Set("X-Api-Key", key)
		}
	})}
}

type support struct{ Supported bool }

type modelInfo struct {
	ID           string
	Window       int `json:"max_input_tokens"`
	MaxOutput    int `json:"max_tokens"`
	Capabilities struct {
		Images   support `json:"image_input"`
		Thinking struct{ Types struct{ Adaptive support } }
	}
}

func (m modelInfo) model() llm.Model {
	return llm.Model{Name: m.ID, Window: m.Window, MaxOutput: m.MaxOutput, Sees: m.Capabilities.Images.Supported}
}

// Models implements llm.Provider.
func (p *Provider) Models(ctx context.Context) (models []llm.Model, _ error) {
	var page struct{ Data []modelInfo }
	address := p.URL.JoinPath("models")
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&limit=1000", "&")
	if err := p.Get(ctx, address, &page); err != nil {
		return nil, p.Explain(ctx, err, "")
	}
	for _, info := range page.Data {
		models = append(models, p.Complete(info.model()))
	}
	return models, nil
}

// Describe implements llm.Provider.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	described, err := p.describe(ctx, name)
	return described.Model, err
}

func (p *Provider) describe(ctx context.Context, name string) (hosted.Description, error) {
	return p.Inquire(ctx, name, func(ctx context.Context) (hosted.Description, error) {
		var info modelInfo
		err := p.Get(ctx, p.URL.JoinPath("models", url.PathEscape(name)), &info)
		described := hosted.Description{Model: info.model()}
		if info.Capabilities.Thinking.Types.Adaptive.Supported {
			described.Dialect = adaptiveThinking
		}
		return described, err
	})
}

// Chat implements llm.Provider.
func (p *Provider) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	described, err := p.describe(ctx, request.Model)
	if err != nil {
		return llm.Reply{}, err
	}
	request.Dialect = described.Dialect
	return p.Negotiate(ctx, request, optional(request), Body, func(body []byte) (llm.Reply, error) {
		r := reader{onDelta: onDelta}
		err := hosted.Stream(ctx, p.Server, p.URL.JoinPath("messages"), body, r.take)
		reply := r.reply(request.Model)
		switch r.stopReason {
		case "":
			return reply, cmp.Or(err, llm.ErrUnfinished)
		case "refusal":
			return reply, hosted.ErrRefused
		}
		return hosted.Finish(reply), nil
	})
}
