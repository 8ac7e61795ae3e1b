// Package schema checks a model's answer against a JSON Schema.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is ready to check answers.
type Schema struct{ resolved *jsonschema.Resolved }

// Compile returns nil for no schema. References to other documents are refused, not fetched.
func Compile(source json.RawMessage) (*Schema, error) {
	if source == nil {
		return nil, nil
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(source, &parsed); err != nil {
		return nil, fmt.Errorf("output_schema is not a JSON Schema: %w", err)
	}
	resolved, err := parsed.Resolve(nil)
	if err == nil {
		err = checkCircles(source)
	}
	if err != nil {
		return nil, fmt.Errorf("output_schema cannot be used: %w", err)
	}
	return &Schema{resolved}, nil
}

var lastFence = regexp.MustCompile("(?s)^.*```(?:json)?\\s*\n(.*?)```\\s*$")

// Extract returns the answer's JSON, compact, if it is valid. It may stand in a fence at the end.
func (s *Schema) Extract(answer string) (string, error) {
	answer = strings.TrimSpace(answer)
	if fenced := lastFence.FindStringSubmatch(answer); fenced != nil && !json.Valid([]byte(answer)) {
		answer = fenced[1]
	}
	var value any
	var compact bytes.Buffer
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	err := errors.Join(json.Compact(&compact, []byte(answer)), s.resolved.Validate(value))
	return compact.String(), err
}
