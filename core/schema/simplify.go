package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Simple is the part of JSON Schema that Ollama passes on to a model. It drops the rest in
// silence, and refuses a whole request over some forms.
type Simple struct {
	Type        string             `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []any              `json:"enum,omitempty"`
	AnyOf       []*Simple          `json:"anyOf,omitempty"`
	Items       *Simple            `json:"items,omitempty"`
	Properties  map[string]*Simple `json:"properties,omitzero"`
	Required    []string           `json:"required,omitempty"`
}

const (
	// These end a schema that refers to itself, or whose references multiply.
	maxDepth, maxNodes = 8, 2000
)

// Simplify inlines references, merges allOf, and moves constraints into descriptions.
// The result is always an object with properties.
func Simplify(source json.RawMessage) *Simple {
	var root any
	_ = json.Unmarshal(source, &root) // what is no schema takes any arguments
	simple := (&simplifier{root: root}).convert(root, 0)
	top := &Simple{Type: "object", Properties: map[string]*Simple{}, Required: simple.Required}
	for _, option := range append(simple.AnyOf, simple) {
		maps.Copy(top.Properties, option.Properties)
	}
	return top
}

type simplifier struct {
	root  any
	nodes int
}

var constraints = []string{"default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"}

func (c *simplifier) convert(node any, depth int) *Simple {
	s := &Simple{}
	fields, _ := node.(map[string]any)
	if c.nodes++; depth > maxDepth || c.nodes > maxNodes {
		return s
	}
	list := func(key string) []any { items, _ := fields[key].([]any); return items }
	if reference, ok := fields["$ref"].(string); ok {
		s.merge(c.convert(c.resolve(reference), depth+1))
	}
	for _, part := range list("allOf") {
		s.merge(c.convert(part, depth+1))
	}
	own := Simple{Enum: list("enum")}
	own.Description, _ = fields["description"].(string)
	for _, name := range append(list("type"), fields["type"]) { // of several, the first that is not null
		if name, ok := name.(string); ok && (own.Type == "" || own.Type == "null") {
			own.Type = name
		}
	}
	if value, ok := fields["const"]; ok {
		own.Enum = []any{value}
	}
	for _, option := range append(list("anyOf"), list("oneOf")...) {
		own.AnyOf = append(own.AnyOf, c.convert(option, depth+1))
	}
	if items, ok := fields["items"]; ok || own.Type == "array" {
		own.Items = c.convert(items, depth+1)
	}
	if properties, ok := fields["properties"].(map[string]any); ok {
		own.Properties = map[string]*Simple{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			own.Properties[name] = c.convert(properties[name], depth+1)
		}
	}
	for _, name := range list("required") {
		own.Required = append(own.Required, fmt.Sprint(name))
	}
	for _, key := range constraints {
		if value, ok := fields[key]; ok && value != nil {
			own.Description = strings.TrimSpace(fmt.Sprintf("%s (%s: %v)", own.Description, key, value))
		}
	}
	s.merge(&own)
	return s
}

func (c *simplifier) resolve(reference string) any {
	node := c.root
	for _, key := range strings.Split(reference, "/")[1:] {
		fields, _ := node.(map[string]any)
		node = fields[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
	}
	return node
}

func (s *Simple) merge(other *Simple) {
	if other.Type != "" {
		s.Type = other.Type
	}
	if other.Items != nil {
		s.Items = other.Items
	}
	if other.Properties != nil {
		s.Properties = maps.Collect(maps.All(s.Properties))
		maps.Copy(s.Properties, other.Properties)
	}
	s.Description = strings.TrimSpace(s.Description + " " + other.Description)
	s.Enum, s.AnyOf, s.Required = append(s.Enum, other.Enum...), append(s.AnyOf, other.AnyOf...), append(s.Required, other.Required...)
}

// JSON encodes the schema.
func (s *Simple) JSON() json.RawMessage {
	encoded, _ := json.Marshal(s) // it came from JSON
	return encoded
}

// Coerce unquotes each argument that should be anything but a string, as small models quote all.
func (s *Simple) Coerce(arguments json.RawMessage) (json.RawMessage, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(arguments, &given) != nil || given == nil {
		return nil, errors.New("they are not a JSON object")
	}
	for name, value := range given {
		var text string
		if property := s.Properties[name]; property != nil && property.Type != "" && property.Type != "string" &&
			json.Unmarshal(value, &text) == nil && json.Valid([]byte(text)) {
			given[name] = json.RawMessage(text)
		}
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // the user reads this to approve it
	err := encoder.Encode(given)
	return json.RawMessage(strings.TrimSpace(encoded.String())), err
}
