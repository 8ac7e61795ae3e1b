package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"muster/core/llm"
)

// optional lists the words of a refusal for which something in this request can be changed.
func optional(request llm.Request) []string {
	words := []string{"max_completion_tokens", "temperature", "stream_options"}
	if request.Think != "" {
		words = append(words, "reasoning_effort")
	}
	if request.Format != "" {
		words = append(words, "response_format")
	}
	return append(words, "reasoning")
}

func (p *Provider) encode(request llm.Request) openai.ChatCompletionNewParams {
	sends := func(parameter string) bool { return p.Sends(request.Model, parameter) }
	params := openai.ChatCompletionNewParams{Model: request.Model, Messages: encodeMessages(request, sends("reasoning"))}
	// Every copy of the protocol knows the older name, and OpenAI's reasoning models only the newer,
	// which they name in refusing it.
	if sends("max_completion_tokens") {
		params.MaxTokens = openai.Int(int64(request.MaxOutput))
	} else {
		params.MaxCompletionTokens = openai.Int(int64(request.MaxOutput))
	}
	if sends("temperature") {
		params.Temperature = openai.Float(request.Temperature)
	}
	if sends("reasoning_effort") {
		params.ReasoningEffort = shared.ReasoningEffort(cmp.Or(map[string]string{"true": "medium", "false": "none"}[request.Think], request.Think))
	}
	if sends("stream_options") {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	if request.Format != "" && sends("response_format") {
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Schema: json.RawMessage(request.Format)},
		}
	}
	for _, tool := range request.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema}) // a map would lose the order
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	return params
}

func encodeMessages(request llm.Request, withThinking bool) []openai.ChatCompletionMessageParamUnion {
	messages := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(request.System)}
	var images []openai.ChatCompletionContentPartUnionParam
	for i, message := range request.Messages {
		switch message.Role {
		case llm.User:
			messages = append(messages, openai.UserMessage(message.Text))
		case llm.ToolResult:
			messages = append(messages, openai.ToolMessage(message.Text, message.CallID))
		case llm.Assistant:
			messages = append(messages, encodeReply(message, request.Model, withThinking))
		}
		for _, image := range message.Images {
			images = append(images, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{
				URL: "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data),
			}))
		}
		// Only the user's role may hold images, and nothing may come between a reply's results.
		if len(images) > 0 && (i+1 == len(request.Messages) || request.Messages[i+1].Role != llm.ToolResult) {
			messages, images = append(messages, openai.UserMessage(images)), nil
		}
	}
	return messages
}

func encodeReply(message llm.Message, model string, withThinking bool) openai.ChatCompletionMessageParamUnion {
	encoded := openai.AssistantMessage(message.Text)
	var kept receipt // thinking goes back only to the model that wrote it
	message.Receipt.For(model, &kept)
	for i, call := range message.Calls {
		function := &openai.ChatCompletionMessageFunctionToolCallParam{
			ID: call.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.Args)},
		}
		if signature := kept.Signatures[i]; signature != nil {
			function.SetExtraFields(map[string]any{"extra_content": signature})
		}
		encoded.OfAssistant.ToolCalls = append(encoded.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: function})
	}
	extra := map[string]any{}
	if kept.Field != "" && withThinking {
		extra[kept.Field] = message.Thinking
	}
	if kept.Details != nil && withThinking {
		extra["reasoning_details"] = kept.Details
	}
	encoded.OfAssistant.SetExtraFields(extra)
	return encoded
}
