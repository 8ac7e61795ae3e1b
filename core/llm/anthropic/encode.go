package anthropic

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/anthropics/anthropic-sdk-go"

	"muster/core/llm"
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

const minThinkingBudget = 1024

func (p *Provider) encode(request llm.Request, can anthropic.ModelCapabilities) anthropic.MessageNewParams {
	sends := func(parameter string) bool { return p.Sends(request.Model, parameter) }
	if len(request.Tools) == 0 { // blocks of tool use need the tools that they name
		request = textcalls.Spell(request)
	}
	params := anthropic.MessageNewParams{
		Model: request.Model, MaxTokens: int64(request.MaxOutput),
		System: []anthropic.TextBlockParam{{Text: request.System}}, Messages: encodeMessages(request, sends("signature")),
	}
	// One mark for the tools and the system prompt, which siblings share, and one that follows the end.
	if sends("cache_control") {
		params.System[0].CacheControl, params.CacheControl = anthropic.NewCacheControlEphemeralParam(), anthropic.NewCacheControlEphemeralParam()
	}
	for _, tool := range request.Tools {
		var schema struct {
			Properties json.RawMessage
			Required   []string
		}
		_ = json.Unmarshal(tool.Schema, &schema) // the engine's schemas are valid
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: schema.Properties, Required: schema.Required},
		}})
	}
	if request.Format != "" && sends("format") {
		_ = json.Unmarshal([]byte(request.Format), &params.OutputConfig.Format.Schema) // it has been compiled
	}
	thinks := request.Think != "" && request.Think != "false"
	switch {
	case request.Think == "" || !sends("thinking"):
	case !thinks:
		params.Thinking.OfDisabled = &anthropic.ThinkingConfigDisabledParam{}
	case can.Thinking.Types.Adaptive.Supported:
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{Display: anthropic.ThinkingConfigAdaptiveDisplaySummarized}
		if request.Think != "true" && sends("effort") {
			params.OutputConfig.Effort = anthropic.OutputConfigEffort(request.Think)
		}
	case request.MaxOutput > minThinkingBudget:
		share := cmp.Or(map[string]float64{"low": 0.15, "high": 0.6, "max": 0.8}[request.Think], 0.35)
		params.Thinking = anthropic.ThinkingConfigParamOfEnabled(max(int64(share*float64(request.MaxOutput)), minThinkingBudget))
	}
	if !thinks && sends("temperature") { // thinking allows no other than the default
		params.Temperature = anthropic.Float(min(request.Temperature, 1))
	}
	return params
}

var validID = regexp.MustCompile(`^[\w-]+$`)

func encodeMessages(request llm.Request, withThoughts bool) (messages []anthropic.MessageParam) {
	used := map[string]bool{}
	var open []string // the ids of the calls whose results come next
	for _, message := range request.Messages {
		var blocks []anthropic.ContentBlockParamUnion
		role := anthropic.MessageParamRoleUser
		if message.Role == llm.ToolResult {
			blocks, open = append(blocks, encodeResult(open[0], message)), open[1:]
		} else {
			blocks = encodeContent(message, request.Model, withThoughts)
		}
		for _, call := range message.Calls {
			// Another provider's ids need not be unique, or of this form.
			if used[call.ID] || !validID.MatchString(call.ID) {
				call.ID = fmt.Sprint("toolu_", len(used))
			}
			used[call.ID], open = true, append(open, call.ID)
			blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, call.Args, call.Name))
		}
		if message.Role == llm.Assistant {
			role = anthropic.MessageParamRoleAssistant
		}
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Content = append(messages[last].Content, blocks...)
		} else if len(blocks) > 0 {
			messages = append(messages, anthropic.MessageParam{Role: role, Content: blocks})
		}
	}
	return messages
}

func encodeContent(message llm.Message, model string, withThoughts bool) (blocks []anthropic.ContentBlockParamUnion) {
	var thoughts []signedThought
	if withThoughts && len(message.Calls)+len(message.Text) > 0 && message.Receipt.For(model, &thoughts) {
		for _, thought := range thoughts {
			if thought.Redacted != "" {
				blocks = append(blocks, anthropic.NewRedactedThinkingBlock(thought.Redacted))
			} else {
				blocks = append(blocks, anthropic.NewThinkingBlock(thought.Signature, thought.Thinking))
			}
		}
	}
	if strings.TrimSpace(message.Text) != "" { // an empty block is refused
		blocks = append(blocks, anthropic.NewTextBlock(message.Text))
	}
	for _, image := range message.Images {
		blocks = append(blocks, encodeImage(image))
	}
	return blocks
}

func encodeResult(id string, message llm.Message) anthropic.ContentBlockParamUnion {
	result := anthropic.NewToolResultBlock(id, cmp.Or(strings.TrimSpace(message.Text), "[No output.]"), false)
	for _, image := range message.Images {
		result.OfToolResult.Content = append(result.OfToolResult.Content, anthropic.ToolResultBlockParamContentUnion{OfImage: encodeImage(image).OfImage})
	}
	return result
}

func encodeImage(image llm.Image) anthropic.ContentBlockParamUnion {
	return anthropic.NewImageBlockBase64(image.Type, base64.StdEncoding.EncodeToString(image.Data))
}
