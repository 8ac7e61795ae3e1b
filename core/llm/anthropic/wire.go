package anthropic

import "encoding/json"

type wireRequest struct {
	Model        string        `json:"model"`
	MaxTokens    int           `json:"max_tokens"`
	Stream       bool          `json:"stream"`
	Temperature  *float64      `json:"temperature,omitempty"`
	Thinking     thinking      `json:"thinking,omitzero"`
	Output       outputConfig  `json:"output_config,omitzero"`
	CacheControl cacheControl  `json:"cache_control,omitzero"`
	Tools        []wireTool    `json:"tools,omitempty"`
	System       []block       `json:"system"`
	Messages     []wireMessage `json:"messages"`
}

type thinking struct {
	Type    string `json:"type"`
	Display string `json:"display,omitempty"`
	Budget  int    `json:"budget_tokens,omitempty"`
}

type outputConfig struct {
	Effort string       `json:"effort,omitempty"`
	Format outputFormat `json:"format,omitzero"`
}

type outputFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type wireTool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Schema      struct {
		Type       string          `json:"type"`
		Properties json.RawMessage `json:"properties,omitempty"`
		Required   []string        `json:"required,omitempty"`
	} `json:"input_schema"`
}

type wireMessage struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// block is a piece of a message. Its type says which of the fields it has.
type block struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	// Thinking is required beside a signature, even if it is empty.
	Thinking     *string         `json:"thinking,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      []block         `json:"content,omitempty"`
	Source       imageSource     `json:"source,omitzero"`
	CacheControl cacheControl    `json:"cache_control,omitzero"`
	Type         string          `json:"type"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}
