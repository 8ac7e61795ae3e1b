package ollama

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ollama/ollama/api"

	"muster/core/llm"
)

// keepAlive outlasts a slow build or approval; Ollama's own five minutes do not.
const keepAlive = 30 * time.Minute

// Chat streams one reply.
func (p *Provider) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	body, err := Body(request)
	if err != nil {
		return llm.Reply{}, err
	}
	var text, thinking strings.Builder
	reply := llm.Reply{Message: llm.Message{Role: llm.Assistant}}
	done := false
	onChunk := func(chunk api.ChatResponse) {
		piece := chunk.Message
		text.WriteString(piece.Content)
		thinking.WriteString(piece.Thinking)
		for _, call := range piece.ToolCalls {
			args := json.RawMessage(call.Function.Arguments.String())
			reply.Calls = append(reply.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Args: args})
		}
		if delta := (llm.Delta{Text: piece.Content, Thinking: piece.Thinking, Calling: len(piece.ToolCalls) > 0}); delta != (llm.Delta{}) {
			onDelta(delta)
		}
		if chunk.Done {
			done = true
			reply.CutOff = chunk.DoneReason == "length"
			reply.Tokens, reply.CacheReported = countTokens(chunk.Metrics)
		}
	}
	err = p.reach(ctx, func() error { return p.streamChat(ctx, body, onChunk) })
	reply.Text, reply.Thinking = text.String(), thinking.String()
	switch {
	case done:
		p.confirmWindow(ctx, request.Model)
		return reply, nil
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case err == nil:
		err = llm.ErrUnfinished
	case p.stepDown(request.Model, request.Window, err):
		return reply, fmt.Errorf("%w (%w)", llm.ErrWindowShrank, err)
	}
	return reply, p.explain(err, request.Model)
}

// Preload loads the weights with the options that requests will have, since others would reload them.
func (p *Provider) Preload(ctx context.Context, name string) error {
	model, err := p.Describe(ctx, name)
	if err != nil || model.Remote {
		return err
	}
	wire, err := encode(llm.Request{Options: llm.Options{Model: name, Window: model.Window}})
	if err != nil {
		return err
	}
	wire.Messages = nil
	body, err := json.Marshal(wire)
	if err != nil {
		return err
	}
	return p.streamChat(ctx, body, func(api.ChatResponse) {})
}

func countTokens(metrics api.Metrics) (tokens llm.Tokens, cacheReported bool) {
	tokens = llm.Tokens{Input: int64(metrics.PromptEvalCount), Output: int64(metrics.EvalCount)}
	if metrics.PromptEvalCachedCount == nil {
		return tokens, false
	}
	tokens.Cached = int64(*metrics.PromptEvalCachedCount)
	tokens.Input -= tokens.Cached // Ollama's prompt count includes them
	return tokens, true
}

// Body is what is posted for a request. This protocol has no dialects.
func Body(request llm.Request) ([]byte, error) {
	wire, err := encode(request)
	if err != nil {
		return nil, err
	}
	return json.Marshal(wire)
}

func encode(request llm.Request) (*api.ChatRequest, error) {
	wire := &api.ChatRequest{
		Model:     request.Model,
		Messages:  append(make([]api.Message, 0, len(request.Messages)+1), api.Message{Role: "system", Content: request.System}),
		Format:    json.RawMessage(request.Format),
		KeepAlive: &api.Duration{Duration: keepAlive},
		// Left on, these two drop the oldest messages, the user's task included, without a word.
		Truncate: new(false),
		Shift:    new(false),
		Options: map[string]any{
			"temperature": request.Temperature,
			"num_ctx":     request.Window,
			"num_predict": request.MaxOutput,
		},
	}
	switch request.Think {
	case "":
	case "true", "false":
		wire.Think = &api.ThinkValue{Value: request.Think == "true"}
	default:
		wire.Think = &api.ThinkValue{Value: request.Think}
	}
	for _, tool := range request.Tools {
		function := api.ToolFunction{Name: tool.Name, Description: tool.Description}
		if err := json.Unmarshal(tool.Schema, &function.Parameters); err != nil {
			return nil, fmt.Errorf("schema of %s: %w", tool.Name, err)
		}
		wire.Tools = append(wire.Tools, api.Tool{Type: "function", Function: function})
	}
	for _, message := range request.Messages {
		encoded := api.Message{
			Role: string(message.Role), Content: message.Text, Thinking: message.Thinking,
			ToolName: message.ToolName, ToolCallID: message.CallID,
		}
		for _, image := range message.Images {
			encoded.Images = append(encoded.Images, image.Data)
		}
		for index, call := range message.Calls {
			function := api.ToolCallFunction{Index: index, Name: call.Name}
			if err := function.Arguments.UnmarshalJSON(call.Args); err != nil {
				return nil, fmt.Errorf("arguments of %s: %w", call.Name, err)
			}
			encoded.ToolCalls = append(encoded.ToolCalls, api.ToolCall{ID: call.ID, Function: function})
		}
		wire.Messages = append(wire.Messages, encoded)
	}
	return wire, nil
}
