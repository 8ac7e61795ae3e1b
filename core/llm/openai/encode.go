package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"

	"muster/core/llm"
	"muster/core/llm/hosted"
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

// Body is what is posted for a request, in its dialect.
func Body(request llm.Request) ([]byte, error) {
	sends := func(parameter string) bool { return hosted.Sends(request, parameter) }
	wire := wireRequest{Model: request.Model, Stream: true, Messages: encodeMessages(request, sends("reasoning"))}
	// Every copy of the protocol knows the older name, and OpenAI's reasoning models only the newer,
	// which they name in refusing it.
	if sends("max_completion_tokens") {
		wire.MaxTokens = request.MaxOutput
	} else {
		wire.MaxCompletionTokens = request.MaxOutput
	}
	if sends("temperature") {
		wire.Temperature = &request.Temperature
	}
	if sends("reasoning_effort") {
		wire.ReasoningEffort = cmp.Or(map[string]string{"true": "medium", "false": "none"}[request.Think], request.Think)
	}
	if sends("stream_options") {
		wire.StreamOptions = map[string]bool{"include_usage": true}
	}
	if request.Format != "" && sends("response_format") {
		wire.ResponseFormat = responseFormat{Type: "json_schema", Schema: namedSchema{Name: "answer", Schema: json.RawMessage(request.Format)}}
	}
	for _, tool := range request.Tools {
		wire.Tools = append(wire.Tools, wireTool{Type: "function", Function: function{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}})
	}
	return json.Marshal(wire)
}

func encodeMessages(request llm.Request, withThinking bool) []wireMessage {
	messages := []wireMessage{{Role: "system", Content: request.System}}
	var images []wireImage
	for i, message := range request.Messages {
		messages = append(messages, encodeMessage(message, request.Model, withThinking))
		for _, image := range message.Images {
			encoded := wireImage{Type: "image_url"}
			encoded.Image.URL = "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
			images = append(images, encoded)
		}
		// Only the user's role may hold images, and nothing may come between a reply's results.
		if len(images) > 0 && (i+1 == len(request.Messages) || request.Messages[i+1].Role != llm.ToolResult) {
			messages, images = append(messages, wireMessage{Role: "user", Content: images}), nil
		}
	}
	return messages
}

func encodeMessage(message llm.Message, model string, withThinking bool) wireMessage {
	encoded := wireMessage{Role: string(message.Role), Content: message.Text, CallID: message.CallID}
	var kept receipt // thinking goes back only to the model that wrote it
	message.Receipt.For(model, &kept)
	for i, call := range message.Calls {
		made := wireCall{ID: call.ID, Type: "function", Signature: kept.Signatures[i]}
		made.Function.Name, made.Function.Arguments = call.Name, arguments(llm.PlainJSON(call.Args))
		encoded.Calls = append(encoded.Calls, made)
	}
	if withThinking {
		encoded.thoughts = kept.thoughts(message.Thinking)
	}
	return encoded
}
