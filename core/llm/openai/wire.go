package openai

import "encoding/json"

type wireRequest struct {
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       map[string]bool `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	ResponseFormat      responseFormat  `json:"response_format,omitzero"`
	Tools               []wireTool      `json:"tools,omitempty"`
	Messages            []wireMessage   `json:"messages"`
}

type responseFormat struct {
	Type   string      `json:"type"`
	Schema namedSchema `json:"json_schema"`
}

type namedSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

type wireTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type wireMessage struct {
	// Content is a text, or a list of images.
	Content any `json:"content"`
	thoughts
	Calls  []wireCall `json:"tool_calls,omitempty"`
	CallID string     `json:"tool_call_id,omitempty"`
	Role   string     `json:"role"`
}

// thoughts are where servers put a model's thinking. The protocol has no place for it.
type thoughts struct {
	ReasoningContent string           `json:"reasoning_content,omitempty"`
	Reasoning        string           `json:"reasoning,omitempty"`
	Details          []map[string]any `json:"reasoning_details,omitempty"`
}

type wireCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Signature json.RawMessage `json:"extra_content,omitempty"`
}

// arguments are JSON within a string, though some servers send the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

type wireImage struct {
	Image struct {
		URL string `json:"url"`
	} `json:"image_url"`
	Type string `json:"type"`
}

type chunk struct {
	Choices []struct {
		Delta struct {
			Content, Refusal string
			thoughts
			Calls []fragment `json:"tool_calls"`
		}
		Finish string `json:"finish_reason"`
	}
	Usage struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
		Details    struct {
			Cached     *int64 `json:"cached_tokens"`
			CacheWrite int64  `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

// fragment is a piece of the call with that index.
type fragment struct {
	Index int64
	wireCall
}

// listedModel has only an id in the protocol itself.
type listedModel struct {
	ID           string
	VLLM         int `json:"max_model_len"`
	OpenRouter   int `json:"context_length"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	}
	Meta struct {
		LlamaCpp int `json:"n_ctx"`
	}
}
