package openai

import (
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

// addDetails joins the pieces in which one thought is streamed.
func (r *receipt) addDetails(raw string) {
	var pieces []map[string]any
	_ = json.Unmarshal([]byte(raw), &pieces) // most chunks have none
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
