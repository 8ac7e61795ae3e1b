package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"muster/core/llm"
	"muster/core/llm/hosted"
	"muster/core/llm/textcalls"
)

// optional lists the words of a refusal for which something in this request can be left out.
func optional(request llm.Request) []string {
	words := []string{"temperature", "signature", "cache_control"}
	if request.Think != "" {
		words = append(words, "effort", "thinking")
	}
	if request.Format != "" {
		words = append(words, "format")
	}
	return words
}

const (
	minThinkingBudget = 1024
	// adaptiveThinking is in the dialect of a model that takes an effort in place of a budget.
	adaptiveThinking = "adaptive-thinking"
)

// Body is what is posted for a request, in its dialect.
func Body(request llm.Request) ([]byte, error) {
	sends := func(parameter string) bool { return hosted.Sends(request, parameter) }
	if len(request.Tools) == 0 { // blocks of tool use need the tools that they name
		request = textcalls.Spell(request)
	}
	wire := wireRequest{
		Model: request.Model, MaxTokens: request.MaxOutput, Stream: true,
		System: []block{{Type: "text", Text: request.System}}, Messages: encodeMessages(request, sends("signature")),
	}
	// One mark for the tools and the system prompt, which siblings share, and one that follows the end.
	if sends("cache_control") {
		wire.System[0].CacheControl.Type, wire.CacheControl.Type = "ephemeral", "ephemeral"
	}
	for _, tool := range request.Tools {
		encoded := wireTool{Name: tool.Name, Description: tool.Description}
		_ = json.Unmarshal(tool.Schema, &encoded.Schema) // the engine's schemas are valid
		encoded.Schema.Type = "object"
		wire.Tools = append(wire.Tools, encoded)
	}
	if request.Format != "" && sends("format") {
		wire.Output.Format = outputFormat{Type: "json_schema", Schema: json.RawMessage(request.Format)}
	}
	thinks := request.Think != "" && request.Think != "false"
	switch {
	case request.Think == "" || !sends("thinking"):
	case !thinks:
		wire.Thinking.Type = "disabled"
	case hosted.Has(request, adaptiveThinking):
		wire.Thinking = thinking{Type: "adaptive", Display: "summarized"}
		if request.Think != "true" && sends("effort") {
			wire.Output.Effort = request.Think
		}
	case request.MaxOutput > minThinkingBudget:
		share := cmp.Or(map[string]float64{"low": 0.15, "high": 0.6, "max": 0.8}[request.Think], 0.35)
		wire.Thinking = thinking{Type: "enabled", Budget: max(int(share*float64(request.MaxOutput)), minThinkingBudget)}
	}
	if !thinks && sends("temperature") { // thinking allows no other than the default
		wire.Temperature = new(min(request.Temperature, 1))
	}
	return json.Marshal(wire)
}

var validID = regexp.MustCompile(`^[\w-]+$`)

func encodeMessages(request llm.Request, withThoughts bool) (messages []wireMessage) {
	used := map[string]bool{}
	var open []string // the ids of the calls whose results come next
	for _, message := range request.Messages {
		var blocks []block
		role := "user"
		switch message.Role {
		case llm.ToolResult:
			content := encodeContent(cmp.Or(strings.TrimSpace(message.Text), "[No output.]"), message.Images)
			blocks, open = []block{{Type: "tool_result", ToolUseID: open[0], Content: content}}, open[1:]
		case llm.Assistant:
			if role = "assistant"; withThoughts {
				blocks = encodeThoughts(message, request.Model)
			}
			fallthrough
		default:
			blocks = append(blocks, encodeContent(message.Text, message.Images)...)
		}
		for _, call := range message.Calls {
			// Another provider's ids need not be unique, or of this form.
			if used[call.ID] || !validID.MatchString(call.ID) {
				call.ID = fmt.Sprint("toolu_", len(used))
			}
			used[call.ID], open = true, append(open, call.ID)
			blocks = append(blocks, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: call.Args})
		}
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Content = append(messages[last].Content, blocks...)
		} else if len(blocks) > 0 {
			messages = append(messages, wireMessage{Role: role, Content: blocks})
		}
	}
	return messages
}

func encodeThoughts(message llm.Message, model string) (blocks []block) {
	var thoughts []signedThought
	if len(message.Calls)+len(message.Text) == 0 || !message.Receipt.For(model, &thoughts) {
		return nil
	}
	for _, thought := range thoughts {
		if thought.Redacted != "" {
			blocks = append(blocks, block{Type: "redacted_thinking", Data: thought.Redacted})
		} else {
			blocks = append(blocks, block{Type: "thinking", Thinking: &thought.Thinking, Signature: thought.Signature})
		}
	}
	return blocks
}

func encodeContent(text string, images []llm.Image) (blocks []block) {
	if strings.TrimSpace(text) != "" { // an empty block is refused
		blocks = append(blocks, block{Type: "text", Text: text})
	}
	for _, image := range images {
		blocks = append(blocks, block{Type: "image", Source: imageSource{Type: "base64", MediaType: image.Type, Data: image.Data}})
	}
	return blocks
}
