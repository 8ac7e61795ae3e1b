package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// receipt is what servers add to the protocol for a model's thinking, and want back with the reply.
type receipt struct {
	// Field is where the thinking came.
	Field string `json:"field,omitempty"`
	// Details are OpenRouter's signed or encrypted thoughts.
	Details []map[string]any `json:"details,omitempty"`
	// Signatures are Gemini's, by the place of their call.
	Signatures map[int]json.RawMessage `json:"signatures,omitempty"`
}

// keep notes where a chunk had its thinking, and returns that.
func (r *receipt) keep(t thoughts) string {
	r.addDetails(t.Details)
	if t.ReasoningContent != "" {
		r.Field = "reasoning_content"
	} else if t.Reasoning != "" {
		r.Field = "reasoning"
	}
	return cmp.Or(t.ReasoningContent, t.Reasoning)
}

// thoughts puts a reply's thinking back where it came.
func (r *receipt) thoughts(thinking string) thoughts {
	t := thoughts{Details: r.Details}
	switch r.Field {
	case "reasoning_content":
		t.ReasoningContent = thinking
	case "reasoning":
		t.Reasoning = thinking
	}
	return t
}

// addDetails joins the pieces in which one thought is streamed.
func (r *receipt) addDetails(pieces []map[string]any) {
	for _, piece := range pieces {
		last := len(r.Details) - 1
		kind, _ := piece["type"].(string)
		if last < 0 || r.Details[last]["type"] != kind || fmt.Sprint(r.Details[last]["index"]) != fmt.Sprint(piece["index"]) || kind == "reasoning.encrypted" {
			r.Details = append(r.Details, piece)
			continue
		}
		for key, value := range piece {
			more, _ := value.(string)
			if earlier, _ := r.Details[last][key].(string); key == "text" || key == "summary" {
				r.Details[last][key] = earlier + more
			} else if more != "" {
				r.Details[last][key] = more
			}
		}
	}
}
