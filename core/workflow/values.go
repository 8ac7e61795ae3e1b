// Package workflow works out what the steps of a workflow are given. The engine runs them.
package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"muster/core/config"
	"muster/core/tools"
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

// Report is one subagent's part of a for_each step's output.
type Report struct{ Item, Text string }

// Fill substitutes once, so that a value which looks like a reference stays as it is. All values
// but the user's input share a budget of tokens, and say so where they are cut.
func (v Values) Fill(template string, budget int64) (filled string, err error) {
	share := budget / int64(max(len(config.Placeholder.FindAllString(template, -1))-strings.Count(template, "{{input}}")-strings.Count(template, "{{item}}"), 1))
	filled = config.Placeholder.ReplaceAllStringFunc(template, func(placeholder string) string {
		reference := strings.Trim(placeholder, "{} \t\n")
		value, missing := v.Get(reference)
		if err = cmp.Or(err, missing); config.Root(reference) == config.InputValue {
			return Text(value)
		}
		return within(value, share)
	})
	return filled, err
}

// within is Text in so many tokens. Of a list of reports each keeps its start, so that none is dropped.
func within(value any, tokens int64) string {
	text := Text(value)
	if tools.Head(text, tokens) == text {
		return text
	}
	if list, isList := value.([]any); isList && len(list) > 0 && reflect.TypeOf(list[0]) == reflect.TypeFor[Report]() {
		parts := make([]string, len(list))
		for i, report := range list {
			parts[i] = within(labelled(report.(Report)), tokens/int64(len(list)))
		}
		return strings.Join(parts, "\n\n")
	}
	return tools.Clip(text, tokens)
}

func labelled(report Report) string { return "On " + report.Item + ":\n" + report.Text }

// Meets reports whether all of a step's conditions hold. A field that is absent equals nothing.
func (v Values) Meets(step config.Step) bool {
	for reference, wanted := range step.Conditions() {
		if value, err := v.Get(reference); err != nil || Text(value) != Text(wanted) {
			return false
		}
	}
	return true
}

// Text is a value as it stands in a prompt: text as it is, a list of texts or reports one below
// the other, and anything else as JSON.
func Text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case Report:
		return value.Text
	case []any:
		var texts []string
		separator := "\n"
		for _, item := range value {
			if report, isReport := item.(Report); isReport {
				texts, separator = append(texts, labelled(report)), "\n\n"
			} else if text, isText := item.(string); isText {
				texts = append(texts, text)
			}
		}
		if len(texts) == len(value) && len(value) > 0 {
			return strings.Join(texts, separator)
		}
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON or TOML
	return strings.TrimSpace(encoded.String())
}
