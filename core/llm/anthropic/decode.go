package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"

	"muster/core/llm"
)

type event struct {
	Type    string
	Index   int
	Message struct{ Usage usage }
	Usage   usage
	Block   block `json:"content_block"`
	Delta   struct {
		Type, Text, Thinking, Signature string
		PartialJSON                     string `json:"partial_json"`
		StopReason                      string `json:"stop_reason"`
	}
}

// usage comes at the start, and at the end again for the counts that have changed.
type usage struct {
	Input      *int64 `json:"input_tokens"`
	Cached     *int64 `json:"cache_read_input_tokens"`
	CacheWrite *int64 `json:"cache_creation_input_tokens"`
	Output     *int64 `json:"output_tokens"`
}

// signedThought is a thinking block, which must go back unchanged beside the calls that followed it.
type signedThought struct{ Thinking, Signature, Redacted string }

// growing is a block with the pieces that have come for it.
type growing struct {
	block
	text, thinking, input []byte
}

type reader struct {
	onDelta       func(llm.Delta)
	blocks        []growing
	tokens        llm.Tokens
	cacheReported bool
	stopReason    string
}

func (r *reader) take(e event) error {
	switch e.Type {
	case "message_start":
		r.count(e.Message.Usage)
	case "message_delta":
		r.count(e.Usage)
		r.stopReason = cmp.Or(e.Delta.StopReason, r.stopReason)
	case "content_block_start":
		r.blocks = append(r.blocks, growing{block: e.Block, text: []byte(e.Block.Text), thinking: []byte(*cmp.Or(e.Block.Thinking, new("")))})
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(r.blocks) {
			return fmt.Errorf("it sent a piece of block %d, which it had not begun", e.Index)
		}
		b, delta := &r.blocks[e.Index], e.Delta
		b.text, b.thinking, b.input = append(b.text, delta.Text...), append(b.thinking, delta.Thinking...), append(b.input, delta.PartialJSON...)
		b.Signature += delta.Signature
		r.onDelta(llm.Delta{Text: delta.Text, Thinking: delta.Thinking, Calling: delta.Type == "input_json_delta"})
	}
	return nil
}

func (r *reader) count(u usage) {
	t := &r.tokens
	*t = llm.Tokens{
		Input: *cmp.Or(u.Input, &t.Input), Cached: *cmp.Or(u.Cached, &t.Cached),
		CacheWrite: *cmp.Or(u.CacheWrite, &t.CacheWrite), Output: *cmp.Or(u.Output, &t.Output),
	}
	r.cacheReported = r.cacheReported || u.Cached != nil
}

func (r *reader) reply(model string) llm.Reply {
	reply := llm.Reply{
		Message: llm.Message{Role: llm.Assistant}, Tokens: r.tokens, CacheReported: r.cacheReported,
		CutOff: r.stopReason == "max_tokens" || r.stopReason == "model_context_window_exceeded",
	}
	var thoughts []signedThought
	for _, b := range r.blocks {
		reply.Text, reply.Thinking = reply.Text+string(b.text), reply.Thinking+string(b.thinking)
		if len(b.input) > 0 {
			b.Input = b.input
		}
		if b.Type == "tool_use" {
			reply.Calls = append(reply.Calls, llm.Call{ID: b.ID, Name: b.Name, Args: b.Input})
		} else if b.Signature+b.Data != "" {
			thoughts = append(thoughts, signedThought{string(b.thinking), b.Signature, b.Data})
		}
	}
	if thoughts != nil {
		encoded, _ := json.Marshal(thoughts) // strings always encode
		reply.Receipt = &llm.Receipt{Model: model, Data: encoded}
	}
	return reply
}
