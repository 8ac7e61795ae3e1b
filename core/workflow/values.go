// Package workflow works out what the steps of a workflow are given. The engine runs them.
package workflow

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"muster/core/config"
)

// Values hold what a prompt can mention, by name. Each is text, or decoded JSON.
type Values map[string]any

// Decode reads a structured report, keeping its numbers as they were written.
func Decode(report string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(report))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// With returns the values and one more.
func (v Values) With(name string, value any) Values {
	more := maps.Clone(v)
	more[name] = value
	return more
}

// Get follows a reference such as triage.files.0.
func (v Values) Get(reference string) (any, error) {
	value := v[config.Root(reference)]
	for _, field := range strings.Split(reference, ".")[1:] {
		found := false
		switch container := value.(type) {
		case map[string]any:
			value, found = container[field]
		case []any:
			if index, err := strconv.Atoi(field); err == nil && index >= 0 && index < len(container) {
				value, found = container[index], true
			}
		}
		if !found {
			return nil, fmt.Errorf("%s has no value. Make it required in the output_schema", reference)
		}
	}
	return value, nil
}

// Fill substitutes once, so that a value which looks like a reference stays as it is.
func (v Values) Fill(template string) (filled string, err error) {
	filled = config.Placeholder.ReplaceAllStringFunc(template, func(placeholder string) string {
		value, missing := v.Get(strings.Trim(placeholder, "{} \t\n"))
		if missing != nil {
			err = missing
		}
		return Text(value)
	})
	return filled, err
}

// Meets reports whether all of a step's conditions hold. A field that is absent equals nothing.
func (v Values) Meets(step config.Step) bool {
	for reference, wanted := range step.Conditions() {
		if value, err := v.Get(reference); err != nil || Text(value) != Text(wanted) {
			return false
		}
	}
	return true
}

// Text is a value as it stands in a prompt: text as it is, a list of texts one below the other,
// and anything else as JSON.
func Text(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	if list, isList := value.([]any); isList {
		var texts []string
		for _, item := range list {
			if text, isText := item.(string); isText {
				texts = append(texts, text)
			}
		}
		if len(texts) == len(list) && len(list) > 0 {
			separator := "\n"
			if strings.ContainsAny(strings.Join(texts, ""), " \n") { // reports, not names
				separator = "\n\n"
			}
			return strings.Join(texts, separator)
		}
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON or TOML
	return strings.TrimSpace(encoded.String())
}
